package csirclone

import (
	"maps"
	"slices"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// One process holds the sections of all remotes. No remote's name has an underscore, so these cannot collide.
func backendSection(remote string) string { return remote + "_backend" }

// rootSection is the remote under a second name. A mount's cache is a folder named after its section and its path, so
// under one name a mount of the root would take the cached files of every app on its node for its own.
func rootSection(remote string) string { return remote + "_root" }

// A config is one remote's rclone.conf, and the secrets that it is made from.
type config struct {
	remote  string
	text    plan.Text
	secrets []plan.Secret
}

func configure(name string, remote spec.Remote) *config {
	c := &config{remote: name}
	c.open(backendSection(name), remote.Type)
	for _, option := range slices.Sorted(maps.Keys(remote.Options)) {
		value := remote.Options[option]
		if remote.Obscures(option) && value != "" {
			value = c.derive(supplied(value), plan.Secret.AsPassword)
		}
		c.set(option, value)
	}

	password := plan.Secret{Name: "remotes/" + name + "/password", Recipe: plan.CryptKey}
	salt := plan.Secret{Name: "remotes/" + name + "/salt", Recipe: plan.CryptKey}
	if remote.Password != "" {
		password, salt = supplied(remote.Password), supplied(remote.Salt)
	}
	for _, section := range []string{name, rootSection(name)} {
		c.open(section, "crypt")
		c.set("remote", plan.Literal(backendSection(name)+":"+remote.Path))
		c.set("password", c.derive(password, plan.Secret.AsCryptKey))
		if salt.Name != "" {
			c.set("password2", c.derive(salt, plan.Secret.AsCryptKey))
		}
		// rclone would otherwise hand a new mount the backend of one that has ended, which has the old credentials
		// and a cancelled context, and so can never refresh an OAuth token.
		c.set("global.fs_cache_expire_duration", "0")
	}
	return c
}

// supplied returns the secret that is all of text, or none.
func supplied(text plan.Text) plan.Secret {
	for _, reference := range text.References() {
		_, name := reference.Cut()
		return plan.Secret{Name: string(name), Recipe: plan.Supplied}
	}
	return plan.Secret{}
}

// derive declares a secret and a form of it, and refers to the latter.
func (c *config) derive(source plan.Secret, form func(plan.Secret) plan.Secret) plan.Text {
	if !slices.Contains(c.secrets, form(source)) {
		c.secrets = append(c.secrets, source, form(source))
	}
	return form(source).Ref()
}

func (c *config) open(section, backend string) {
	c.text += plan.Literal("[" + section + "]\ntype = " + backend + "\n")
}

// set quotes every value. The parser reads up to a line's last backtick, so any may stand inside; a bare value that
// began with one would make it fail, with the line in its error.
func (c *config) set(option string, value plan.Text) {
	c.text += plan.Literal(option+" = `") + value + "`\n"
}

// secret holds the mounts' flags too. As mountOptions they would be copied into each volume when it is made, and no
// later change would reach it.
func (c *config) secret() plan.SecretObject {
	return plan.SecretObject{Namespace: name, Name: kube.RemoteObject(c.remote), Data: []plan.File{
		{Name: "configData", Content: c.text, Quoting: plan.OneLine},
		// The driver lets in a user other than root only for a pod with an fsGroup.
		{Name: "allow-other", Content: "true"},
		{Name: "cache-dir", Content: cacheFolder},
		// The file manager and an app see each other's changes within this time.
		{Name: "dir-cache-time", Content: "1m"},
		{Name: "vfs-cache-max-size", Content: "2G"},
		// Without a cache, a file can be written only once and from start to end, and a failed upload is not tried
		// again.
		{Name: "vfs-cache-mode", Content: "writes"},
	}}
}
