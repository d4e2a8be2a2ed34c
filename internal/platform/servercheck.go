package platform

import (
	"fmt"
	"maps"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
)

// CheckServer finds what croft serve cannot run: first what needs a cluster, and then each component's own mistakes.
// It is a [spec.Check].
func CheckServer(s *spec.Spec, report func(spec.Path, string)) {
	if len(s.Nodes) > 1 {
		report(spec.Path{"nodes"}, fmt.Sprintf("croft serve runs on one machine, and %s need a cluster; keep one node",
			prose.List(slices.Sorted(maps.Keys(s.Nodes)))))
	}
	if s.Auth.Provider != spec.Dex {
		report(spec.Path{"auth", "provider"},
			`Pocket ID, which is the default, needs a cluster; for croft serve, write "auth: {provider: dex}"`)
	}
	if s.Secrets.Store == "infisical" {
		report(spec.Path{"secrets", "store"}, "Infisical needs a cluster; croft serve reads secrets.sops.yaml")
	}
	for name := range s.Remotes {
		report(spec.Path{"remotes", name},
			"a remote needs a cluster; for croft serve, mount it on the machine and name it in folders")
	}
	for name := range s.Patches {
		report(spec.Path{"patches", name}, "patches need a cluster, since croft serve has no objects to patch")
	}
	for name := range s.Versions {
		report(spec.Path{"versions", name},
			"another version needs a cluster; croft serve runs the programs that this croft pins")
	}
	checkBackupOnServer(s, report)
	for name, app := range s.Apps {
		checkAppOnServer(spec.Path{"apps", name}, app, report)
	}
	for _, d := range Definitions(ServerForm(s)) {
		if d.CheckServer != nil {
			d.CheckServer(func(at []string, message string) { report(at, message) })
		}
	}
}

func checkAppOnServer(at spec.Path, app spec.App, report func(spec.Path, string)) {
	if app.Chart != nil {
		report(append(at, "chart"), "a chart needs a cluster; for croft serve, give the app an image")
		return
	}
	if app.Manifests != "" {
		report(append(at, "manifests"), "manifests need a cluster; for croft serve, give the app an image")
		return
	}
	for member := range app.Members() {
		if member.Image == "" && member.HasProgram() {
			report(slices.Concat(at, member.At, spec.Path{"local"}),
				"croft serve runs only images, since a process would share the platform's user; add an image")
		}
	}
}

// ServerSecrets lists the secrets that croft serve needs besides those that its programs read: the private CA, and
// those that croft.yaml names outside its apps.
func ServerSecrets(s *spec.Spec) (needed []plan.Secret) {
	if s.UsesPrivateCA() {
		needed = append(needed, plan.AuthorityKey, plan.AuthorityCertificate)
	}
	for at, text := range ServerForm(s).Texts() {
		for _, reference := range text.References() {
			if kind, name := reference.Cut(); kind == "secret" && at[0] != "apps" {
				needed = append(needed, plan.Secret{Name: string(name), Recipe: plan.Supplied})
			}
		}
	}
	return needed
}
