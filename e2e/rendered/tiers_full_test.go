//go:build full

package rendered

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/croft/croft/e2e/lab"
)

// operatorCRDs returns a CRD that takes anything for each of the operator's kinds. If CROFT_TEST_CRDS names a folder,
// the operator's own in there supersede these.
func operatorCRDs(t *testing.T) string {
	t.Helper()
	var crds strings.Builder
	for kind, version := range map[string]string{
		"InfisicalAuth": "v1beta1", "InfisicalConnection": "v1beta1", "InfisicalStaticSecret": "v1beta1",
		"InfisicalSecret": "v1alpha1", "InfisicalPushSecret": "v1alpha1", "InfisicalDynamicSecret": "v1alpha1",
	} {
		fmt.Fprintf(&crds, `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.secrets.infisical.com}
spec:
  group: secrets.infisical.com
  scope: Namespaced
  names: {plural: %[1]ss, kind: %[2]s}
  versions:
    - name: %[3]s
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`, strings.ToLower(kind), kind, version)
	}
	if folder := os.Getenv("CROFT_TEST_CRDS"); folder != "" {
		files := readFolder(t, folder, ".")
		for _, text := range files {
			fmt.Fprintf(&crds, "---\n%s\n", text)
		}
		t.Logf("%d CRDs are from %s", len(files), folder)
	}
	return crds.String()
}

// operatorChart returns the objects of one release. They come from a stand-in for the chart's RBAC, unless
// CROFT_TEST_INFISICAL_CHART names a copy of the chart for helm to render.
func operatorChart(t *testing.T, release *object) (objects []*object) {
	t.Helper()
	values := specOf[struct{ Values json.RawMessage }](t, release).Values
	var manifests strings.Builder
	if chart := os.Getenv("CROFT_TEST_INFISICAL_CHART"); chart != "" {
		helm := exec.CommandContext(t.Context(), "helm",
			"template", release.Name, chart, "--namespace", release.Namespace, "--values=-")
		helm.Stdin, helm.Stdout, helm.Stderr = bytes.NewReader(values), &manifests, os.Stderr
		check(t, helm.Run())
	} else {
		const name = "operator-rbac.yaml"
		chart, err := template.New(name).Funcs(sprig.TxtFuncMap()).ParseFiles(filepath.Join("testdata", name))
		check(t, err)
		check(t, chart.Execute(&manifests, struct {
			Namespace string
			operatorValues
		}{release.Namespace, specOf[struct{ Values operatorValues }](t, release).Values}))
	}
	for document := range strings.SplitSeq(manifests.String(), "\n---") {
		text, err := yaml.YAMLToJSON([]byte(document))
		check(t, err)
		if o := parsed(t, text); o.Kind != "" && o.Kind != "CustomResourceDefinition" {
			if o.Namespace == "" && !strings.HasPrefix(o.Kind, "Cluster") {
				o.Namespace = release.Namespace
			}
			objects = append(objects, o)
		}
	}
	return objects
}

func TestFullTiersHoldOnARealAPIServer(t *testing.T) {
	s, c := startAPIServer(t), shared(t, fullExample(t))
	s.define(t, operatorCRDs(t))
	for _, o := range slices.Concat(
		[]*object{parsed(t, []byte(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "flux-system"}}`))},
		c.all("Namespace"), c.all("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"),
	) {
		_, err := s.apply(t.Context(), o, false)
		check(t, err)
	}

	t.Run("each escape is refused", func(t *testing.T) { s.refusesEscapes(t, c) })
	t.Run("every object is admitted", func(t *testing.T) { s.accepts(t.Context(), shared(t, fullExample(t))) })
	t.Run("an operator has its own tier's Secrets alone", func(t *testing.T) { s.confinesOperators(t, c) })
}

func (s apiServer) refusesEscapes(t *testing.T, c *cluster) {
	t.Helper()
	const folder, target = `"secretPath":"/nodes/core/links"`, `"name":"links","namespace":"links","template"`
	links := c.get("InfisicalStaticSecret", "links", "links")
	altered := func(o *object, old, replacement string) *object {
		return parsed(t, []byte(edit(t, string(o.json), old, replacement)))
	}
	reading := func(path string) *object { return altered(links, folder, `"secretPath":`+path) }
	older := func(kind string) *object {
		const manifest = `{"apiVersion": "secrets.infisical.com/v1alpha1", "kind": %q, ` +
			`"metadata": {"name": "x", "namespace": "links"}}`
		return parsed(t, fmt.Appendf(nil, manifest, kind))
	}
	movedTo := func(o *object, namespace string) *object {
		return altered(o, `"namespace":"`+o.Namespace+`"`, `"namespace":"`+namespace+`"`)
	}
	for message, escapes := range map[string][]*object{
		"may read only /nodes/core and": {
			reading(`"/nodes/core2"`), reading(`"/nodes/core2/links"`), reading(`"/nodes/attic/search"`),
			reading(`"/infra/postgres"`), reading(`"/nodes/core/../attic"`),
			reading(`"/nodes/core/links/../../../infra"`), reading(`"/nodes/core/%2e%2e"`),
			reading(`"/nodes","recursive":true`), reading(`"/nodes/","recursive":true`),
			reading(`"/","recursive":true`), reading(`"/backup"`), reading(`"/backup/k8up"`),
			reading(`"nodes/core"`), reading(`"/nodes/core\n/infra"`),
			reading(`"/nodes/core/links"},{"environmentSlug":"prod","projectSlug":"home","secretPath":"/infra"`),
		},
		"may read only /infra and": {
			altered(c.get("InfisicalStaticSecret", "auth", "oauth2-proxy"), "/infra/auth", "/backup/k8up"),
			altered(c.get("InfisicalStaticSecret", "auth", "oauth2-proxy"), "/infra/auth", "/infrastructure"),
		},
		"in the same namespace": {altered(links, target, `"name":"links","namespace":"open-webui","template"`)},
		"the platform's project": {
			altered(links, `"prod"`, `"staging"`),
			altered(links, `"home"`, `"work"`),
			altered(links, `"projectSlug"`, `"projectId"`),
		},
		"may sign in only through": {altered(links, "infisical-node-core", "infisical-backup")},
		"is in no tier":            {movedTo(links, fluxSystem)},
		"own namespace may sign in": {
			movedTo(c.get("InfisicalAuth", "infisical-node-core", "infisical"), "links"),
			movedTo(c.get("InfisicalConnection", "infisical-infra", "infisical"), "links"),
		},
		"would not be held": {
			older("InfisicalSecret"), older("InfisicalPushSecret"), older("InfisicalDynamicSecret"),
		},
	} {
		for _, escape := range escapes {
			// A policy takes a moment to come into force.
			check(t, lab.Await(t.Context(), patience, func(ctx context.Context) error {
				if _, err := s.apply(ctx, escape, true); err == nil || !strings.Contains(err.Error(), message) {
					return errors.Join(fmt.Errorf("want %q for %s", message, escape.json), err)
				}
				return nil
			}))
		}
	}
	for _, allowed := range []*object{reading(`"/nodes/core/open-webui"`), reading(`"/nodes/core","recursive":true`)} {
		_, err := s.apply(t.Context(), allowed, true)
		check(t, err)
	}
}

func (s apiServer) confinesOperators(t *testing.T, c *cluster) {
	t.Helper()
	owners, accounts := map[string]string{}, map[string]string{}
	for name := range c.operators() {
		for _, o := range operatorChart(t, c.get("HelmRelease", name, name)) {
			if other, taken := owners[o.String()]; taken {
				t.Errorf("%s belongs to both %s and %s", o, other, name)
			}
			owners[o.String()] = name
			if o.Kind == "ServiceAccount" {
				accounts[name] = "system:serviceaccount:" + o.Namespace + ":" + o.Name
			}
			if warnings, err := s.apply(t.Context(), o, false); err != nil || warnings != nil {
				t.Fatal(o, warnings, err)
			}
		}
	}
	for name, values := range c.operators() {
		operator := s
		operator.as = accounts[name]
		may := func(ctx context.Context, namespace string) (read, write error) {
			collection := "/api/v1/namespaces/" + namespace + "/secrets"
			_, read = operator.request(ctx, http.MethodGet, collection, nil)
			secret := []byte(`{"metadata": {"name": "x"}}`)
			_, write = operator.request(ctx, http.MethodPost, collection+"?dryRun=All", secret)
			return read, write
		}
		for _, namespace := range values.ScopedNamespaces {
			mayReadAndWrite := func(ctx context.Context) error { return errors.Join(may(ctx, namespace)) }
			check(t, lab.Await(t.Context(), patience, mayReadAndWrite))
		}
		for _, namespace := range append(c.all("Namespace"), &object{}) {
			if namespace.Name == "" {
				namespace.Name = fluxSystem
			}
			read, write := may(t.Context(), namespace.Name)
			forbidden := strings.HasPrefix(fmt.Sprint(read), "403") && strings.HasPrefix(fmt.Sprint(write), "403")
			if !forbidden && !slices.Contains(values.ScopedNamespaces, namespace.Name) {
				t.Errorf("%s in %s: reading gives %v, and writing %v", name, namespace.Name, read, write)
			}
		}
	}
}
