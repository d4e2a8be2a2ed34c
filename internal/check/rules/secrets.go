package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/fluxbuild"
)

var sopsNoDecryption = &check.Rule{
	Name:    "sops-no-decryption",
	Summary: "A Kustomization applies an encrypted object, and does not decrypt.",
	Doc: `spec.decryption does not pass from a parent to its children; each needs its own, or a patch from the parent
that adds it.

It is an error. A provider without a secretRef is enough, since the controller may hold the key.`,
	Run: func(p *check.Pass) {
		for _, o := range p.Objects {
			k := o.Owner
			optsOut := strings.EqualFold(o.Annotation("kustomize.toolkit.fluxcd.io/decrypt").Text(), "disabled")
			if k.Assumed || k.Get("spec", "decryption", "provider").Exists() || optsOut {
				continue
			}
			fromEncryptedFile := o.Type == "Secret" && o.Generated() && p.Store(o.ID).Encrypted
			// The SOPS operator's own kind is decrypted in the cluster.
			if o.Encrypted() && o.Kind != "SopsSecret" || fromEncryptedFile {
				p.Report(check.Error, o.Get("metadata", "name"),
					fmt.Sprintf("Add decryption with provider: sops to the spec at %s.", k.Spec().Position()),
					"%s is encrypted with SOPS, but %s has no spec.decryption", o.ID, k.ID)
			}
		}
	},
}

var secretPlaintext = &check.Rule{
	Name:    "secret-plaintext",
	Summary: "A Secret's data is in git, and is not encrypted.",
	Doc: `Base64 is not encryption, and git keeps what was once committed.

It is a warning. A value that is empty or holds a placeholder is not counted, nor is a user's name or a certificate.`,
	Run: runSecretPlaintext,
}

var publicKeys = strings.Fields("username user ca.crt tls.crt ca.pem known_hosts identity.pub")

func runSecretPlaintext(p *check.Pass) {
	for _, o := range p.OfType("Secret") {
		store := p.Store(o.ID)
		if o.Encrypted() || store.Maker != o || store.Encrypted {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(store.Data)) {
			value := store.Data[key]
			written := o.AsBuilt().Get("stringData", key).Text() + o.AsBuilt().Get("data", key).Text()
			substituted := strings.Contains(value.Text(), "${") || strings.Contains(written, "${")
			readable := strings.TrimSpace(value.Text()) != "" && fluxbuild.Known(value.Text())
			if readable && !substituted && !slices.Contains(publicKeys, key) {
				p.Report(check.Warning, value,
					"Encrypt the file with SOPS and change the value, or use a ConfigMap if it is not secret.",
					"%s has %s in the clear", o.ID, key)
				break
			}
		}
	}
}
