package ops

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/service"
)

// Under sudo, croft reads and writes the project's folder as the operator, and the server's state as its owner. Root
// itself only changes the machine, and obtains the programs.

var errNeedsSudo = errors.New("this machine's server is installed, and only root can reach it; run croft with sudo")

// asOperator runs f as the user whose project this is, with their age key.
func (p Project) asOperator(f func() error) error { return p.operator().Do(f) }

func (p Project) operator() service.User { return service.Operator(p.Dir, SecretsFile) }

// asOwnerOf runs f as the user whose state this is.
func asOwnerOf(state local.State, f func() error) error { return service.OwnerOfState(state.Dir).Do(f) }

// serverState returns the state of this machine's server, which need not exist.
func serverState() (state local.State, err error) {
	isInstalled := service.IsInstalled()
	if os.Getenv("CROFT_STATE") != "" || !isInstalled && !service.HasRoot() {
		state, err = local.ServerState()
	} else {
		err = service.OwnerOfState(local.SystemServer).Do(func() (err error) {
			state, err = local.SystemState()
			return err
		})
	}
	state.Installed = isInstalled && isSystemState(state)
	return state, err
}

func isSystemState(state local.State) bool {
	resolved, _ := filepath.EvalSymlinks(local.SystemServer) // it may not exist yet
	return state.Dir == local.SystemServer || state.Dir == resolved
}

// needsSudo reports whether a state is an installed server's, and closed to this process.
func needsSudo(state local.State) bool {
	return state.Installed && !service.HasRoot() && service.OwnerOfState(state.Dir).UID != os.Geteuid()
}

// isUninstalled reports whether a state is what an uninstallation has left.
func isUninstalled(state local.State) bool {
	return !state.Installed && isSystemState(state) && service.OwnerOfState(state.Dir).UID != 0
}

// checkAccess says why this process cannot work on a server.
func (p Project) checkAccess(state local.State) error {
	switch {
	case needsSudo(state):
		return errNeedsSudo
	case isUninstalled(state):
		return fmt.Errorf("this machine's server was uninstalled, and its data is in %s; serve it again with: "+
			"%s serve --install", state.Dir, p.withSudo().Croft)
	}
	return nil
}

// withSudo returns the project as messages about an installed server have to spell its commands.
func (p Project) withSudo() Project {
	if !strings.HasPrefix(p.Croft, "sudo ") {
		p.Croft = "sudo " + p.Croft
	}
	return p
}

// becomeAccount makes this process an installed server's own. With keepsRoot it can still reach the user's files.
func becomeAccount(keepsRoot bool) error {
	if !service.HasRoot() {
		return nil
	}
	machine, err := service.Open()
	if err != nil {
		return err
	}
	account, err := machine.Account()
	switch {
	case err != nil:
		return err
	case keepsRoot:
		return account.Enter()
	}
	return account.Become()
}
