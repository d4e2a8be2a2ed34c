package local

import (
	"slices"

	"github.com/croft/croft/internal/plan"
)

// LoginUsers names, by a registry's host, the components whose images are pulled here with its login.
func LoginUsers(p *plan.Plan) map[string][]string {
	users := map[string][]string{}
	for _, unit := range p.Units {
		for _, w := range unit.Workloads {
			if !isContainer(&w) {
				continue
			}
			registry, found := p.Site.RegistryOf(w.Program.Image)
			if found && !slices.Contains(users[registry.Host], unit.Name) {
				users[registry.Host] = append(users[registry.Host], unit.Name)
			}
		}
	}
	return users
}

// WithLoginSecrets adds those of the registries' logins to a list of secrets. They can be set before any image needs
// them, as before the first up --images.
func WithLoginSecrets(secrets []plan.Secret, site plan.Site) []plan.Secret {
	for _, registry := range site.Registries {
		for _, secret := range registry.Secrets() {
			if !slices.Contains(secrets, secret) {
				secrets = append(secrets, secret)
			}
		}
	}
	return secrets
}
