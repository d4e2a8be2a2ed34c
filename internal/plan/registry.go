package plan

import (
	"slices"

	"github.com/croft/croft/internal/imagename"
)

// RegistryAt returns the login for a registry's host. Docker Hub's hosts all count as one.
func (s Site) RegistryAt(host string) (Registry, bool) {
	i := slices.IndexFunc(s.Registries, func(r Registry) bool { return r.Host == host })
	if i < 0 && imagename.IsDockerHub(host) {
		i = slices.IndexFunc(s.Registries, func(r Registry) bool { return imagename.IsDockerHub(r.Host) })
	}
	if i < 0 {
		return Registry{}, false
	}
	return s.Registries[i], true
}

// RegistryOf returns the login for an image's registry.
func (s Site) RegistryOf(image string) (Registry, bool) {
	return s.RegistryAt(imagename.Split(image).Registry())
}

// Secrets lists the supplied secrets that the login refers to.
func (r Registry) Secrets() (secrets []Secret) {
	for _, reference := range slices.Concat(r.User.References(), r.Password.References()) {
		_, name := reference.Cut()
		secrets = append(secrets, Secret{Name: string(name), Recipe: Supplied})
	}
	return secrets
}
