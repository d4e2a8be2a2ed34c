package rendered

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/infisical"
)

type namespaced struct{ Name, Namespace, Key string }

type staticSecret struct {
	InfisicalAuthRef namespaced
	Sources          []struct{ ProjectSlug, EnvironmentSlug, SecretPath string }
	Targets          []struct {
		Name, Namespace, Kind string
		SecretType            corev1.SecretType
		Metadata              struct{ Labels, Annotations map[string]string }
		Template              struct{ Data map[string]string }
	}
}

// A project holds what Infisical answers with, by folder and key.
type project map[string]map[string]string

var infisicalReference = regexp.MustCompile(`\$\{[^}]+\}`)

// synced returns the project after croft secrets sync. Like Infisical, it trims values and expands references.
func synced(t tester, source string, chosen secrets.Values) project {
	t.Helper()
	c, err := planned(source)
	check(t, err)
	storedSecrets, err := repo.Repository{Cluster: c}.StoredSecrets()
	check(t, err)
	p := project{}
	for _, storedSecret := range storedSecrets {
		value, given := chosen[storedSecret.Secret.Name]
		if !given {
			value = madeUp(storedSecret.Secret.Name)
		}
		value = infisical.Encode(value)
		stored := strings.Trim(value, " \t\r\n\u00a0\u2028\ufeff")
		if strings.HasSuffix(value, "\n") {
			stored += "\n"
		}
		if p[storedSecret.Folder] == nil {
			p[storedSecret.Folder] = map[string]string{}
		}
		p[storedSecret.Folder][storedSecret.Key] = infisicalReference.ReplaceAllString(stored, "")
	}
	return p
}

// secret does for an InfisicalStaticSecret what the operator does.
func (p project) secret(t tester, o *object) (corev1.Secret, error) {
	type entry struct{ Value, SecretPath string }
	spec, entries := specOf[staticSecret](t, o), map[string]entry{}
	if len(spec.Sources) != 1 || len(spec.Targets) != 1 || spec.Targets[0].Kind != "Secret" {
		t.Fatalf("%s does not make one Secret from one folder", o)
	}
	for key, value := range p[spec.Sources[0].SecretPath] {
		entries[key] = entry{value, spec.Sources[0].SecretPath}
	}
	target, functions := spec.Targets[0], sprig.TxtFuncMap()
	delete(functions, "env")
	delete(functions, "expandenv")
	secret := corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Name: target.Name, Namespace: target.Namespace, Labels: maps.Clone(target.Metadata.Labels),
		},
		Type: target.SecretType, Data: map[string][]byte{},
	}
	for key, text := range target.Template.Data {
		var value strings.Builder
		parsed, err := template.New(key).Funcs(functions).Parse(text)
		if err == nil {
			err = parsed.Execute(&value, entries)
		}
		if err != nil {
			return secret, fmt.Errorf("%s: %w", o, err)
		}
		secret.Data[key] = []byte(value.String())
	}
	return secret, nil
}

// operate makes the Secrets of a cluster that has the Infisical store.
func (c *cluster) operate(p project) *cluster {
	c.t.Helper()
	for _, o := range c.all("InfisicalStaticSecret") {
		auth := specOf[staticSecret](c.t, o).InfisicalAuthRef
		c.need(o.stage, "InfisicalAuth", auth.Namespace, auth.Name)
		c.need(o.stage, "ValidatingAdmissionPolicyBinding", "", "infisical-tiers")
		secret, err := p.secret(c.t, o)
		check(c.t, err)
		text, err := json.Marshal(secret)
		check(c.t, err)
		c.create(o.stage, text)
	}
	return c
}
