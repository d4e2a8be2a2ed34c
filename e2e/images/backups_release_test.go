//go:build linux && release

package images

import "testing"

func TestReleaseMariaDBRestoresSoundForRoot(t *testing.T) {
	t.Parallel()
	restoresSound(t, rootsMachine(t))
}
