package imagelock

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// OwnLogins finds the user's login for a registry, wherever Docker or Podman has stored it.
var OwnLogins = authn.NewMultiKeychain(authn.DefaultKeychain, podmanLogins{})

// podmanLogins reads Podman's files, which the default keychain passes over as soon as Docker has one.
type podmanLogins struct{}

func (podmanLogins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	files := []string{os.Getenv("REGISTRY_AUTH_FILE")}
	if runtime := os.Getenv("XDG_RUNTIME_DIR"); runtime != "" {
		files = append(files, filepath.Join(runtime, "containers", "auth.json"))
	} else {
		files = append(files, filepath.Join("/run/containers", strconv.Itoa(os.Getuid()), "auth.json"))
	}
	if settings, err := os.UserConfigDir(); err == nil {
		files = append(files, filepath.Join(settings, "containers", "auth.json"))
	}
	for _, file := range files {
		login, err := readLogin(file, target)
		if err != nil {
			return nil, fmt.Errorf("read the logins in %s: %w", file, err)
		}
		if login != authn.Anonymous {
			return login, nil
		}
	}
	return authn.Anonymous, nil
}

func readLogin(path string, target authn.Resource) (authn.Authenticator, error) {
	file, err := os.Open(path)
	if err != nil {
		return authn.Anonymous, nil // most people have none of these files
	}
	defer file.Close()
	logins, err := config.LoadFromReader(file)
	if err != nil {
		return nil, err
	}
	keys := []string{target.String(), target.RegistryStr()}
	if target.RegistryStr() == name.DefaultRegistry {
		keys = append(keys, "docker.io")
	}
	for _, key := range keys {
		if login, found := logins.AuthConfigs[key]; found {
			return authn.FromConfig(authn.AuthConfig{
				Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken,
			}), nil
		}
	}
	return authn.Anonymous, nil
}
