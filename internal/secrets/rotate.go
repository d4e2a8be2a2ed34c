package secrets

import (
	"fmt"

	"github.com/croft/croft/internal/plan"
)

// CheckRotation says why a secret cannot be given a new generated value.
func CheckRotation(secret plan.Secret) error {
	if reason := RotationObstacle(secret); reason != "" {
		return fmt.Errorf("%s cannot be rotated: %s", secret.Name, reason)
	}
	return nil
}

// RotationObstacle returns the reason that [CheckRotation] gives, or "".
func RotationObstacle(secret plan.Secret) string {
	reason := secret.Fixed
	switch {
	case reason != "":
	case secret.Recipe == plan.CryptKey:
		reason = "a remote's files are encrypted with it"
	case secret.Recipe == plan.Supplied:
		reason = "croft did not make it; get a new one where it came from, and run croft secrets set " + secret.Name
	case secret.Recipe == plan.PrivateKey || secret.Recipe == plan.Authority:
		reason = "every device that trusts the CA would stop trusting the platform"
	case secret.Recipe == plan.SSHKey:
		reason = "the cluster could not fetch the commit that changes it; " +
			"set a new one, add it at the git host, and run croft bootstrap"
	case secret.From != "":
		reason = "it is derived from " + secret.From
	}
	return reason
}

// Rotate gives a secret a new generated value, and remakes those of secrets that are derived from it.
func (v Values) Rotate(secret plan.Secret, secrets []plan.Secret) error {
	if err := CheckRotation(secret); err != nil {
		return err
	}
	if err := v.Set(secret, generate(secret.Recipe), secrets); err != nil {
		return err
	}
	return v.Fill(secrets)
}
