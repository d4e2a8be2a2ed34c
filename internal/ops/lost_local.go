package ops

import (
	"errors"
	"fmt"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/secrets"
)

// withLostSecretsHint adds the remedies to an error that says that secrets on this machine are gone.
func (p Project) withLostSecretsHint(err error) error {
	lost, ok := errors.AsType[local.LostSecretsError](err)
	if !ok {
		return err
	}
	return fmt.Errorf("%w\n"+
		"Put back a copy of that file, or give each its old value with: %s\n"+
		"If the platform is still running, move the file away instead, and it writes the values that it runs with.\n"+
		"With new values, earlier backups and whatever an app has encrypted may no longer open. To accept that:\n"+
		"  %s up %s",
		err, p.setCommand("NAME", Local), p.Croft, secrets.RenewalFlags(lost.Renew))
}
