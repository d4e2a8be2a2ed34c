package secrets

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets/authority"
)

// Values holds secrets' values by name.
type Values map[string]string

// Fill gives every secret that has no value the one that its recipe makes. A supplied secret stays
// unset, and so does its obscured form. Values that secrets does not list are kept, since data may depend on them.
func (v Values) Fill(secrets []plan.Secret) error { return v.FillWithProgress(secrets, io.Discard) }

// FillWithProgress is [Values.Fill], and writes lines to progress if there are many passwords to hash.
func (v Values) FillWithProgress(secrets []plan.Secret, progress io.Writer) error {
	for _, secret := range secrets {
		if err := v.Check(secret); err != nil {
			return err
		}
		delete(v, TombstoneOf(secret.Name))
		if v[secret.Name] != "" {
			continue
		}
		if value := generate(secret.Recipe); value != "" {
			v[secret.Name] = value
		}
	}
	if err := v.fillHashes(secrets, progress); err != nil {
		return err
	}
	v.fillObscured(secrets)
	v.fillDigests(secrets)
	return nil
}

// Check refuses a token that was edited, without Set, into what cannot stand unquoted in SQL, a shell's variables and
// YAML.
func (v Values) Check(secret plan.Secret) error {
	if value := v[secret.Name]; value != "" && secret.Recipe == plan.Token {
		if err := validate(secret, value); err != nil {
			return fmt.Errorf("the secret %s: %w; set it again with: croft secrets set %[1]s", secret.Name, err)
		}
	}
	return nil
}

// fillObscured also follows a source that was edited with sops, and not through Set.
func (v Values) fillObscured(secrets []plan.Secret) {
	for _, secret := range secrets {
		if source := v[secret.From]; isObscured(secret) && source != "" && reveal(v[secret.Name]) != source {
			v[secret.Name] = obscure(source)
		}
	}
}

// Set changes one secret's value, and forgets those of secrets that were derived from it.
func (v Values) Set(secret plan.Secret, value string, secrets []plan.Secret) error {
	if err := validate(secret, value); err != nil {
		return fmt.Errorf("cannot set %s: %w", secret.Name, err)
	}
	if v[secret.Name] == value {
		return nil
	}
	// The obscured form still knows a value that is gone.
	inUse := reveal(v[secret.AsCryptKey().Name])
	if slices.Contains(secrets, secret.AsCryptKey()) && inUse != "" && inUse != value {
		return fmt.Errorf("cannot set %s: a remote's files may be encrypted with it, and no other value opens them; "+
			"to use another, give the remote's password or salt a new ((secret.NAME)) in croft.yaml", secret.Name)
	}
	v[secret.Name] = value
	delete(v, TombstoneOf(secret.Name))
	for _, other := range secrets {
		if other.From == secret.Name {
			delete(v, other.Name)
		}
	}
	return nil
}

// FillAuthority makes the private CA if there is none for domain, and reports whether it did. It then widens the CA to
// those of some other domains that it does not cover.
func (v Values) FillAuthority(domain string, others ...string) (made bool, err error) {
	certificate, key := plan.AuthorityCertificate.Name, plan.AuthorityKey.Name
	ca := authority.Pair{Certificate: []byte(v[certificate]), Key: []byte(v[key])}
	if made = !ca.Covers(domain); made {
		if ca, err = authority.New(domain, time.Now()); err != nil {
			return false, err
		}
	}
	if lacking := slices.DeleteFunc(slices.Clone(others), ca.Covers); len(lacking) > 0 {
		if ca, err = ca.Widen(lacking); err != nil {
			return false, err
		}
	}
	v[certificate], v[key] = string(ca.Certificate), string(ca.Key)
	return made, nil
}
