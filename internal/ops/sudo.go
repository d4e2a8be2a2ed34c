package ops

import (
	"os"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/service"
)

// SudoCroft spells the croft command with sudo, once.
func (p Project) SudoCroft() string { return p.withSudo().Croft }

// AsInvoked returns the project as its messages have to spell commands: with sudo, for someone who has used that on a
// machine with an installed server. By now this process may be the server's account's.
func (p Project) AsInvoked() Project {
	if service.Invoker().UID == 0 || !service.IsInstalled() {
		return p
	}
	if service.HasRoot() || service.OwnerOfState(local.SystemServer).UID == os.Geteuid() {
		return p.withSudo()
	}
	return p
}
