//go:build linux && full && release

package images

import "testing"

func TestReleaseAppsWithServicesPortsAndFoldersUnderRoot(t *testing.T) {
	checkParts(t, rootsMachine(t))
}
