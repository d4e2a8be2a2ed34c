package rules

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/words"
	"github.com/croft/croft/internal/fluxbuild"
)

var sopsNoDecryption = &check.Rule{
	Name:    "sops-no-decryption",
	Summary: "A Kustomization applies an encrypted object, and does not decrypt.",
	Doc: `spec.decryption does not pass from a parent to its children; each needs its own, or a patch from the parent
that adds it.

It is an error. A provider without a secretRef is enough, since the controller may hold the key. It is a warning if
decryption may be added outside git, by a script or by the patches of a root that is not there. So it is for a whole
encrypted file in a generated Secret, which Flux applies as it is, and which its reader may decrypt.`,
	Run:     runSOPSNoDecryption,
	Spreads: true,
}

func runSOPSNoDecryption(p *check.Pass) {
	doubts := map[*fluxbuild.Kustomization]fluxbuild.Doubt{}
	for _, o := range p.Objects {
		k := o.Owner
		optsOut := strings.EqualFold(o.Annotation("kustomize.toolkit.fluxcd.io/decrypt").Text(), "disabled")
		if k.Assumed || k.Get("spec", "decryption", "provider").Exists() || optsOut {
			continue
		}
		fromEncryptedFile := o.Type == "Secret" && o.Generated() && p.Store(o.ID).Encrypted
		// The kinds of the SOPS operators are decrypted in the cluster. Flux refuses a Secret even if it is excluded.
		isForOthers := strings.Contains(o.Kind, "Sops") || o.Type != "Secret" && o.Excluded()
		needsDecryption := o.Encrypted() && !isForOthers || fromEncryptedFile
		if !needsDecryption || p.OtherCopyHas(k, "decryption") {
			continue
		}
		if _, known := doubts[k]; !known {
			doubts[k] = p.UnseenDecryption(k)
		}
		doubt := doubts[k]
		// An env file has SOPS's metadata among its keys, and so is of no use to anything once it is split up.
		isFromEnvFile := slices.ContainsFunc(o.Get("data").Keys(), func(key string) bool {
			return strings.HasPrefix(key, "sops_")
		})
		if !o.Encrypted() && !isFromEnvFile {
			doubt = fluxbuild.Unless("what reads the file decrypts it (Flux applies it as it is)")
		}
		p.ReportUnless(doubt, k.ID, o.Get("metadata", "name"),
			fmt.Sprintf("Add decryption with provider: sops to the spec at %s.", k.Spec().Position()),
			"%s is encrypted with SOPS, but %s has no spec.decryption", o.ID, k.ID)
	}
}

var secretPlaintext = &check.Rule{
	Name:    "secret-plaintext",
	Summary: "A Secret's data is in git, and is not encrypted.",
	Doc: `Base64 is not encryption, and git keeps what was once committed.

It is a warning. A value that is empty, is a switch or holds a placeholder is not counted. Nor is a certificate, a
public key, an image, or what its key says is a name, a region, a host, a port, a bucket, a path or an address, unless
that has a password or a token in it.`,
	Run:      runSecretPlaintext,
	InCharts: check.NoChart,
}

func runSecretPlaintext(p *check.Pass) {
	for _, o := range p.OfType("Secret") {
		store := p.Store(o.ID)
		if o.Encrypted() || store.Maker != o || store.Encrypted {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(store.Data)) {
			value := store.Data[key]
			written := o.AsBuilt().Get("stringData", key).Text() + o.AsBuilt().Get("data", key).Text()
			if !strings.Contains(written, "${") {
				written = value.Text()
			}
			if givesAway(key, written) {
				// A line of an env file that is not NAME=value leaves part of its value in the key.
				if strings.ContainsAny(key, ": \t") {
					key = "a value"
				}
				p.Report(check.Warning, value,
					"Encrypt the file with SOPS and change the value, or use a ConfigMap if it is not secret.",
					"%s has %s in the clear", o.ID, key)
				break
			}
		}
	}
}

var (
	publicKeys = strings.Fields("ca.crt tls.crt ca.pem known_hosts identity.pub")
	// publicWords end the key of a setting that lies beside a password for convenience.
	publicWords = strings.Fields(`name user username region zone host hosts hostname server port bucket endpoint url uri
		address addr dsn database db dbname schema sslmode pghost pgport pguser pgdatabase pgsslmode location
		timezone tz type project path dir directory`)
	// secretWords outweigh those. Whoever has the address of a webhook can post to it.
	secretWords = strings.Fields("password passwd pass pwd secret token key credentials webhook")

	passwordInURL = regexp.MustCompile(`://[^/:@\s]*:[^/@\s$]+@`)
	// publicMaterial fits a text of nothing but certificates and public keys, in armour or as OpenSSH writes them.
	publicMaterial = regexp.MustCompile(`^(?:(?:#.*\n\s*)*` +
		`-----BEGIN (?:CERTIFICATE|(?:RSA |PGP )?PUBLIC KEY(?: BLOCK)?)-----` +
		`(?:-?[^-])*-----END [A-Z ]+-----\s*|(?:ssh|ecdsa|sk)-[\w@.-]+ AAAA.*(?:\n\s*|$))+$`)
	imageName = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*(?:/[a-z0-9._-]+)+(?::[\w.-]+)?(?:@sha256:[0-9a-f]+)?$`)
	// plainSetting fits names, and hosts with their ports.
	plainSetting = regexp.MustCompile(`^(?:[\w.@-]+(?::\d+)?(?:,\s*|$))+$`)
	// plainPath fits an absolute path of short words, which has no room for a token.
	plainPath = regexp.MustCompile(`^(?:/[a-z_.-]{0,20}\d{0,2})+$`)
	// cloneURL fits the address of a git repository without a login, whose path is an owner and a name.
	cloneURL = regexp.MustCompile(`^(?:https://[\w.-]+/|(?:ssh://)?git@[\w.-]+[:/])[\w./-]+\.git$`)
	// plainURL fits one that has at most a user, short words in its path and its query, and so no room for a token.
	plainURL = regexp.MustCompile(`^[a-z][\w+:]*://(?:[a-z_-]{1,20}@)?[\w.,-]+(?::\d+)?(?:/[a-z_.-]{0,20}\d{0,2})*` +
		`(?:[?&](?i:ssl|sslmode|tls|charset|schema|region|timeout)=[\w-]+)*$`)
)

// givesAway reports whether the text under a key of a Secret seems to be a secret.
func givesAway(key, text string) bool {
	text = strings.TrimSpace(text)
	isSwitch := slices.Contains([]string{"true", "false", "yes", "no", "on", "off", "none"}, strings.ToLower(text))
	switch {
	case text == "" || isSwitch || !fluxbuild.Known(text) || slices.Contains(publicKeys, key):
		return false
	case strings.Contains(text, "${"):
		return passwordInURL.MatchString(text)
	case publicMaterial.MatchString(text) || words.Has(key, "image") && imageName.MatchString(text):
		return false
	case words.Has(key, "restic", "kopia") && words.Has(key, "repository"):
		// Its path is only a name, but the address of a REST server may hold a login.
		return passwordInURL.MatchString(text)
	}
	parts := words.Split(key)
	seemsPublic := len(parts) > 0 && slices.Contains(publicWords, parts[len(parts)-1])
	isPlain := plainSetting.MatchString(text) || plainPath.MatchString(text) ||
		cloneURL.MatchString(text) || plainURL.MatchString(text)
	return !seemsPublic || words.Has(key, secretWords...) || !isPlain
}
