package rendered

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/yaml"
)

// Each key here ends up inside another language.
func TestAValueThatWouldBeSyntaxElsewhereIsRefusedWhereItIsWritten(t *testing.T) {
	const app = "apps: {a: {image: a:1, port: 80, %s}}"
	const store = "secrets: {store: infisical, address: 'https://a.test', "
	for at, keys := range map[string]string{
		"apps.a.database.extensions[0]": fmt.Sprintf(app, "database: {extensions: [%q]}"),
		"postgres.preload[0]":           "postgres: {preload: [%q]}",
		"mesh.interface":                "mesh: {interface: %q}",
		"apps.a.host":                   fmt.Sprintf(app, "host: %q"),
		"apps.a.open[0]":                fmt.Sprintf(app, "open: [%q]"),
		"apps.a.groups[0]":              fmt.Sprintf(app, "groups: [%q]"),
		"secrets.project":               store + "environment: a, project: %q}",
		"secrets.environment":           store + "project: a, environment: %q}",
		"monitoring.scrape[0].name":     "monitoring: {scrape: [{targets: [a], name: %q}]}",
		"status.endpoints[0].name":      "status: {endpoints: [{url: 'https://a.test', name: %q}]}",
		"name":                          "name: %q",
	} {
		for _, value := range []string{"a'b", `a"b`, "a`b", "a$(b)", "a{{b}}", "a<b>", "a\nb", `a\b`, "a,b"} {
			if strings.Contains(at, "open") {
				value = "/" + value
			}
			refused(t, bare+fmt.Sprintf(keys, value), ": "+at+": expected ")
		}
	}
	refused(t, bare+"monitoring: {scrape: [{name: a, targets: ['a/%{HOME}']}]}", "vmagent would replace")
}

func TestNamesThatAreWordsOfCELStayNames(t *testing.T) {
	const keys = `secrets: {store: infisical, address: "https://a.test", project: "true", environment: "1.0"}
apps: {"null": {image: "a:1"}, "1": {image: "a:1", node: gate}}
`
	c := reconcile(t, render(t, edit(t, bare, "core", `"in"`)+keys, nil), sharedKey)
	tiers := c.get("ValidatingAdmissionPolicy", "", "infisical-tiers")
	policy := specOf[admissionv1.ValidatingAdmissionPolicySpec](t, tiers)
	env, err := cel.NewEnv(
		cel.Variable("request", cel.DynType),
		cel.Variable("object", cel.DynType),
		cel.Variable("variables", cel.DynType),
	)
	check(t, err)
	admits := func(namespace, node, project string) bool {
		var object any
		check(t, yaml.Unmarshal(fmt.Appendf(nil, `spec: {targets: [], infisicalAuthRef: {namespace: infisical-node-%s},
  sources: [{secretPath: /nodes/%[1]s/a, projectSlug: %q, environmentSlug: "1.0"}]}`, node, project), &object))
		variables := map[string]any{}
		evaluate := func(expression string) any {
			ast, issues := env.Compile(expression)
			check(t, issues.Err())
			program, err := env.Program(ast)
			check(t, err)
			value, _, err := program.Eval(map[string]any{
				"request":   map[string]string{"namespace": namespace},
				"object":    object,
				"variables": variables,
			})
			check(t, err)
			return value.Value()
		}
		for _, variable := range policy.Variables {
			variables[variable.Name] = evaluate(variable.Expression)
		}
		admitted := true
		for _, validation := range policy.Validations {
			admitted = admitted && evaluate(validation.Expression) == true
		}
		return admitted
	}
	equal(t, "each in its own tier",
		[]bool{admits("null", "in", "true"), admits("1", "gate", "true")}, []bool{true, true})
	equal(t, "another tier, or another project",
		[]bool{admits("null", "gate", "true"), admits("1", "gate", "false")}, []bool{false, false})
}

// Traefik compiles the rule's argument with Go's regexp.
func TestTheDomainIsNoPatternInTheRuleThatPassesHostsToTheEdge(t *testing.T) {
	var routes struct {
		TCP struct {
			Routers map[string]struct{ Rule string }
		}
	}
	check(t, yaml.Unmarshal([]byte(starter(t).run("traefik-internal").Files["/etc/croft/files/routes.yml"]), &routes))
	pattern := regexp.MustCompile(strings.Split(routes.TCP.Routers["edge"].Rule, "`")[1])
	for host, want := range map[string]bool{
		"auth.example.com":    true,
		"auth.example-com":    false,
		"home.in.example.com": false,
	} {
		equal(t, host, pattern.MatchString(host), want)
	}
}

func TestTheInstallScriptSaysHowToMendCRLF(t *testing.T) {
	f := newFolder(t, bare)
	f.render(bare)
	dir := filepath.Join(f.dir, "hosts", "core")
	clean := readFolder(t, dir, ".")
	for name, content := range clean {
		if !strings.HasPrefix(name, "private/") {
			withCRLF := strings.ReplaceAll(string(content), "\n", "\r\n")
			check(t, os.WriteFile(filepath.Join(dir, name), []byte(withCRLF), 0o644))
		}
	}
	run := func(command string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	out, err := run("bash install.sh firewall")
	remedy, found := strings.CutPrefix(out, "install.sh: these files have CRLF line ends; in their folder, run: ")
	if err == nil || !found {
		t.Fatalf("got %v: %s", err, out)
	}
	_, err = run(remedy)
	check(t, err)
	equal(t, "the files", readFolder(t, dir, "."), clean)
}
