//go:build linux && full

package images

import "testing"

func TestFullMariaDBUnderWritesRestoresSoundAndEveryFileKeepsItsOwner(t *testing.T) {
	t.Parallel()
	restoresSound(t, usersMachine(t))
}
