package helm

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestWhatIsRendered(t *testing.T) {
	hook := "kind: %s\nmetadata: {name: a, annotations: {helm.sh/hook: %s}}\n"
	c, source := newClient(t), folderOf(chartFiles("web", "1.0.0", texts{
		"values.yaml":         "kept: 1\nremoved: 2",
		"crds/widget.yaml":    "kind: CustomResourceDefinition\n",
		"templates/hook.yaml": fmt.Sprintf(hook, "Job", "pre-install"),
		"templates/test.yaml": fmt.Sprintf(hook, "Pod", "test"),
		"templates/facts.yaml": "kind: Facts\nfacts: {{ .Release.Name }} {{ .Release.Namespace }} " +
			"{{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has `example.test/v1/Widget` }}\n",
	}))
	// None of these may reach helm.
	t.Setenv("HELM_NAMESPACE", "the-users")
	t.Setenv("HELM_DEBUG", "true")
	wantText(t, render(t, c, source, Request{
		Namespace: "--help", KubeVersion: "1.33.2", APIVersions: []string{`odd"`, "example.test/v1/Widget"},
		Values: []byte(`{"removed": null, "own": "a,b=c"}`),
	}), "facts: release --help v1.33.2 true", `{"kept":1,"own":"a,b=c"}`,
		"kind: CustomResourceDefinition", "kind: Job", "!kind: Pod")
	wantText(t, render(t, c, source, Request{SkipCRDs: true, SkipHooks: true}),
		"facts: release default", "!kind: CustomResourceDefinition", "!kind: Job")
}

func TestValuesFilesReplaceTheDefaults(t *testing.T) {
	chart := chartFiles("web", "1.0.0", texts{"values.yaml": "a: {b: 1, c: 1}", "big.yaml": "a: {c: 2}", "list": "[]"})
	r, c := newRepository(t), newClient(t)
	r.set("/stable/web.tgz", string(archiveOf(t, chart)))
	r.list("1.0.0", "web.tgz", "")
	source := r.source("1.0.0")
	both := Request{ValuesFiles: []string{"values.yaml", "./big.yaml"}}
	wantText(t, render(t, c, source, both), `{"a":{"b":1,"c":2}}`)
	some := Request{ValuesFiles: []string{"absent.yaml", "big.yaml"}, IgnoreMissingValuesFiles: true}
	wantText(t, render(t, c, source, some), `{"a":{"c":2}}`)
	wantText(t, render(t, c, source, Request{}), `{"a":{"b":1,"c":1}}`)
	for _, name := range []string{"absent.yaml", "list"} {
		if got := refusalOf(t, c, source, Request{ValuesFiles: []string{name}}); got.ValuesFile != name {
			t.Errorf("got %+v, want a refusal of %s", got, name)
		}
	}

	dir := t.TempDir()
	writeFolder(t, filepath.Join(dir, "web"), chart)
	writeFolder(t, dir, texts{"live.yaml": "a: {b: 3}"})
	fromTheTop := Request{ValuesFiles: []string{"web/values.yaml", "live.yaml"}}
	wantText(t, render(t, c, Source{Files: os.DirFS(dir), Path: "web"}, fromTheTop), `{"a":{"b":3,"c":1}}`)
}

func refusalOf(t *testing.T, c *Client, source Source, request Request) RefusalError {
	t.Helper()
	request.Name = "release"
	_, err := c.Render(t.Context(), fetch(t, c, source), request)
	refusal, isRefusal := errors.AsType[*RefusalError](err)
	if !isRefusal {
		t.Fatalf("%s: got %v, want a refusal", request.Values, err)
	}
	return *refusal
}

const strictSchema = `{"additionalProperties": false, "required": ["image"], "properties": {
	"image": {}, "cache": {}, "a/b": {"type": "string"}, "token": {"pattern": "^t-"},
	"ports": {"items": {"required": ["name"], "properties": {"protocol": {"enum": ["TCP", "UDP"]}}}},
	"size": {"anyOf": [{"type": "string"}, {"type": "integer"}]},
	"volume": {"oneOf": [
		{"type": "string"},
		{"properties": {"type": {"const": "claim"}, "path": {}, "readOnly": {}}},
		{"properties": {"type": {"const": "host"}, "path": {"type": "string"}, "readOnly": {"type": "boolean"}}}
	]}
}}`

func TestViolationsOfASchema(t *testing.T) {
	cache := chartFiles("cache", "1.0.0", texts{"values.schema.json": `{"properties": {"on": {"type": "boolean"}}}`})
	c, source := newClient(t), folderOf(chartFiles("web", "1.0.0", texts{
		"values.schema.json": strictSchema, "charts/cache.tgz": string(archiveOf(t, cache)),
	}))
	values := []byte(`{"imgae": 1, "a/b": 1, "token": "` + secret + `", "size": [], "cache": {"on": 1},
		"ports": [{"name": "a"}, {"protocol": "tcp"}], "volume": {"type": "host", "path": 1, "readOnly": 1}}`)
	got := refusalOf(t, c, source, Request{Values: values})
	want := []Violation{
		{nil, "missing property 'image'"},
		{[]string{"a/b"}, "got number, want string"},
		{[]string{"cache", "on"}, "got number, want boolean"},
		{[]string{"imgae"}, "is not allowed"},
		{[]string{"ports", "1"}, "missing property 'name'"},
		{[]string{"ports", "1", "protocol"}, "value must be one of 'TCP', 'UDP'"},
		{[]string{"size"}, "got array, want integer or string"},
		{[]string{"token"}, "does not match pattern '^t-'"},
		{[]string{"volume", "path"}, "got number, want string"},
		{[]string{"volume", "readOnly"}, "got number, want boolean"},
	}
	if diff := cmp.Diff(want, got.Violations); diff != "" {
		t.Error(diff)
	}
	wantText(t, got.Message, "imgae: is not allowed; ports.1: missing", "!"+secret)
	wantText(t, render(t, c, source, Request{Values: values, SkipSchema: true}), "imgae")
	for values, message := range map[string]string{
		"cache: 1":                         "cache: must be a map",
		"{image: a, volume: {type: hots}}": "volume.type: value must be one of 'claim', 'host'",
	} {
		wantText(t, refusalOf(t, c, source, Request{Values: []byte(values)}).Message, message)
	}
}

func TestFailuresOfTemplates(t *testing.T) {
	c, source := newClient(t), folderOf(chartFiles("web", "1.0.0", texts{
		"templates/_helpers.tpl": `{{ define "checks" }}
			{{- if .Values.fail }}{{ fail "Set a host.\nSee the manual." }}{{ end }}
			{{- if .Values.deep }}{{ .Values.deep.a.b }}{{ end }}
			{{- if .Values.text }}{{ tpl .Values.text . }}{{ end }}
			{{- if and .Values.existing (not (lookup "v1" "Secret" "a" "b")) }}
			{{- fail "The Secret must exist" }}{{ end }}{{ end }}`,
		"templates/a.yaml": "kind: A\nchecks: {{ include `checks` . }}\nraw: {{ .Values.raw }}\n",
	}))
	for values, want := range map[string]RefusalError{
		"fail: true": {Template: "templates/a.yaml:2", Message: "Set a host. See the manual."},
		"deep: {c: 1}": {
			Template: "templates/_helpers.tpl:3", Value: []string{"deep", "a", "b"},
			Message: ".Values.deep.a.b: nil pointer evaluating interface {}.b",
		},
		"text: '" + secret + " {{ nope }}'": {
			Template: "templates/_helpers.tpl:4",
			Message:  `tpl .Values.text .: error calling tpl: cannot parse template: function "nope" not defined`,
		},
		"raw: 'a: b'": {
			Template: "templates/a.yaml",
			Message:  "what it renders is not a manifest: mapping values are not allowed in this context",
		},
		"existing: true": {Template: "templates/a.yaml:2", Message: "The Secret must exist", DependsOnCluster: true},
	} {
		if diff := cmp.Diff(want, refusalOf(t, c, source, Request{Values: []byte(values)})); diff != "" {
			t.Errorf("%s: %s", values, diff)
		}
	}
}

func TestWhatIsNotTheFaultOfTheValues(t *testing.T) {
	template := func(text string) texts { return texts{"templates/a.yaml": text} }
	for reason, test := range map[string]struct {
		name   string
		more   texts
		adjust func(*limits)
	}{
		"invalid release name": {name: "--output-dir=out"},
		"requires kubeVersion": {name: "a", more: texts{
			"Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0, kubeVersion: <1.20.0}",
		}},
		"wrote more than 1 MiB": {"a", template("a: {{ repeat 1100000 `a` }}"), func(l *limits) { l.output = 1 << 20 }},
		"did not finish": {
			"a", template("{{ range 1000000000000 }}{{ end }}"), func(l *limits) { l.render = 100 * time.Millisecond },
		},
	} {
		c := newClient(t)
		if c.limits = usualLimits; test.adjust != nil {
			test.adjust(&c.limits)
		}
		chart := fetch(t, c, folderOf(chartFiles("web", "1.0.0", test.more)))
		_, err := c.Render(t.Context(), chart, Request{Name: test.name})
		if _, isRefusal := errors.AsType[*RefusalError](err); isRefusal {
			t.Errorf("%v is a refusal", err)
		}
		wantText(t, fmt.Sprint(err), reason)
	}
}

func TestASchemaLeadsHelmNowhere(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		t.Errorf("the server was asked for %s", request.URL)
	}))
	defer server.Close()
	dir, c := t.TempDir(), newClient(t)
	writeFolder(t, dir, texts{"schema.json": "false"})
	for _, schema := range []string{
		`{"$ref": "` + server.URL + `/schema.json"}`,
		`{"$schema": "` + server.URL + `/schema.json"}`,
		`{"$ref": "file://` + dir + `/schema.json"}`,
	} {
		subchart := archiveOf(t, chartFiles("cache", "1.0.0", texts{"values.schema.json": schema}))
		source := folderOf(chartFiles("web", "1.0.0", texts{
			"values.schema.json": schema, "charts/cache.tgz": string(subchart),
		}))
		wantText(t, render(t, c, source, Request{}), "name: web", "name: cache")
		if !fetch(t, nextCheck(c), source).SchemaLeftOut {
			t.Errorf("%s is not said to be left out", schema)
		}
	}
}
