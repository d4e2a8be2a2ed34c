package spec

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

func schemaText(t *testing.T) []byte {
	t.Helper()
	data, err := Schema([]string{"gatus", "glance"})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// schemaCheck returns a function that judges a croft.yaml as an editor would.
func schemaCheck(t *testing.T) func(text string) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schemaText(t)))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(SchemaFileName, document); err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile(SchemaFileName)
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
}

func TestSchemaAcceptsWhatLoads(t *testing.T) {
	check := schemaCheck(t)
	for _, text := range []string{
		readFile(t, "testdata/minimal.yaml"), readFile(t, "testdata/full.yaml"), starter, withChart,
		head + "apps:\ngit:\ninternal: ((secret.LABEL))",
		head + "versions: {gatus: 1.10}\ncomponents: {gatus: {resources: {cpu: 2}}}",
		head + "status: {endpoints: [{name: a, url: ((apps.a.url))/x, interval: 1m30s}]}",
		head + "apps: {a: {image: a:1, user: root, database: false, init: [[a], [b]], files: {f: 1}}}",
	} {
		parse(t, text)
		if err := check(text); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
}

func TestSchemaRefusesWhatDoesNotLoad(t *testing.T) {
	check := schemaCheck(t)
	for _, text := range []string{
		"version: 1",
		head + "extra: 1",
		head + "components: {gatus: {extra: 1}}",
		head + "patches: {mine: [{extra: 1}]}",
		head + "monitoring: {alerts: {slack: https://example.com}}",
		head + "apps: {A: {image: a:1}}",
		head + "apps: {a: {image: a:1, extra: 1}}",
		head + "apps: {a: {image: a:1, port: 0}}",
		head + "apps: {a: {image: a:1, port: 80, expose: public}}",
		head + "apps: {a: {image: a:1, health: {extra: 1}}}",
		head + "apps: {a: {image: a:1, env: {A: null}}}",
		head + "apps: {a: {image: a:1, resources: {memory: 1GB}}}",
	} {
		report(t, text)
		if check(text) == nil {
			t.Errorf("the schema accepts:\n%s", text)
		}
	}
}

func TestSchemaOffersComponentsAndDefaults(t *testing.T) {
	var root jsonSchema
	if err := json.Unmarshal(schemaText(t), &root); err != nil {
		t.Fatal(err)
	}
	for _, section := range []string{"components", "patches", "versions"} {
		equal(t, []string{"gatus", "glance"}, slices.Sorted(maps.Keys(root.Properties[section].Properties)))
	}
	equal[any](t, "14d", root.Properties["monitoring"].Properties["logs"].Properties["retention"].Default)
	equal[any](t, 200.0, root.Properties["ingress"].Properties["rateLimit"].Properties["average"].Default)
}
