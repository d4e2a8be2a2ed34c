package rendered

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
)

func TestEachComponentAndAppHasItsFolder(t *testing.T) {
	c := deploy(t, bare+edit(t, notes, "    port:", "    node: gate\n    port:"))
	for name, folder := range map[string]string{
		"pocket-id":           "infra/pocket-id/app",
		"cert-manager":        "infra/cert-manager/app",
		"cert-manager.config": "infra/cert-manager/config",
		"notes":               "nodes/gate.k8s/notes/app",
	} {
		equal(t, name+"'s path", c.stages[name].Spec.Path, "./"+folder)
		home := folder[:strings.LastIndex(folder, "/")]
		includes(t, home+"/ks.yaml", strings.Split(string(c.files[home+"/ks.yaml"]), "\n"), "  name: "+name)
	}
}

func TestOnlyNamespacesAndSubstitutionsWaitForNothing(t *testing.T) {
	c := household(t)
	waits := func(name string) bool { return c.stages[name].Spec.DependsOn != nil }
	first := slices.DeleteFunc(slices.Sorted(maps.Keys(c.stages)), waits)
	equal(t, "first stages", first, []string{fluxSystem, "namespaces", "substitutions"})
}

func TestAKustomizationIsReadyOnlyWhenItsObjectsWork(t *testing.T) {
	c := household(t)
	for name, s := range c.stages {
		// The entry point would otherwise wait for every other Kustomization.
		equal(t, name+" waits", s.Spec.Wait, name != fluxSystem)
	}
	for _, o := range c.all("Database", "DatabaseRole", "Cluster", "ClusterIssuer", "Certificate", "Schedule") {
		with := func(works bool) status {
			if strings.HasPrefix(o.Kind, "Database") {
				return status{"applied": works}
			}
			ready := map[bool]string{true: "True", false: "False"}[works]
			conditions := []status{{"type": "Other", "status": "True"}, {"type": "Ready", "status": ready}}
			return status{"conditions": conditions}
		}
		healthy := c.healthOf(o)
		equal(t, o.String()+" is healthy", []bool{healthy(status{}), healthy(with(false)), healthy(with(true))},
			[]bool{false, false, true})
	}
}

// A status is an object's, as Flux passes it to CEL.
type status = map[string]any

// healthOf returns the expression by which o's Kustomization judges it, in its second generation.
func (c *cluster) healthOf(o *object) func(status) bool {
	var expression string
	for _, e := range c.stages[o.stage].Spec.HealthCheckExprs {
		if e.Kind == o.Kind && e.APIVersion == o.APIVersion && e.InProgress+e.Failed == "" {
			expression = e.Current
		}
	}
	env, err := cel.NewEnv(cel.Variable("status", cel.DynType), cel.Variable("metadata", cel.DynType))
	check(c.t, err)
	ast, issues := env.Compile(expression)
	check(c.t, wrap(o.String(), issues.Err()))
	program, err := env.Program(ast)
	check(c.t, err)
	return func(s status) bool {
		result, _, err := program.Eval(map[string]any{"status": s, "metadata": map[string]int{"generation": 2}})
		check(c.t, err)
		return result.Value() == true
	}
}

func TestOnlyAddressesThatCannotBeDiscoveredAreWrittenDown(t *testing.T) {
	values := slices.Collect(maps.Values(starter(t).get("Secret", fluxSystem, "cluster-values").data(t)))
	includes(t, "cluster-values", values, "example.com", "in", "100.64.0.12", "203.0.113.10")
	equal(t, "the server's address is there", slices.Contains(values, "100.64.0.11"), false)
}

var exactVersion = regexp.MustCompile(`(^|:)v?[0-9]+\.[0-9]+[-.\w]*$`)

func TestEveryImageAndChartHasAnExactVersion(t *testing.T) {
	c := starter(t)
	versions := []string{specOf[struct{ ImageName string }](t, c.get("Cluster", "postgres", "postgres")).ImageName}
	for _, p := range c.pods() {
		versions = append(versions, p.Spec.Containers[0].Image)
	}
	for _, o := range c.all("HelmRelease") {
		versions = append(versions, specOf[helmRelease](t, o).Chart.Spec.Version)
	}
	for _, version := range versions {
		equal(t, version+" is exact", exactVersion.MatchString(version), true)
	}
}

func TestEachNamespaceGetsOnlyItsOwnSecrets(t *testing.T) {
	c := household(t)
	for secret, want := range map[string][]string{
		"SMTP_PASSWORD":          {"photos", "wiki"},
		"NAS_TOKEN":              {"vmagent"},
		"CLOUDFLARE_API_TOKEN":   {"cert-manager"},
		"database/photos":        {"photos", "postgres"},
		"oidc/git-forge":         {"dex", "git-forge"},
		"random/cache/PASSWORD":  {"cache", "photos"},
		"random/copyparty/PROOF": {"copyparty", fluxSystem},
		"backup/password":        {"k8up"},
		"S3_KEY":                 {"k8up"},
		"S3_KEY_ID":              {"k8up"},
		"users/admin":            nil,
	} {
		holders := map[string]bool{}
		for _, o := range c.all("Secret") {
			for _, value := range o.data(t) {
				if strings.Contains(value, madeUp(secret)) {
					holders[o.Namespace] = true
				}
			}
		}
		equal(t, "who holds "+secret, slices.Sorted(maps.Keys(holders)), want)
	}
}

var clutter = regexp.MustCompile(`(?m)^.*(: null|^status:.*)$`)

func TestGeneratedYAMLSaysSoAndHasNoNullOrStatus(t *testing.T) {
	files, err := renderFiles(fullExample(t), nil)
	check(t, err)
	for _, file := range files {
		if path.Ext(file.Path) == ".yaml" {
			marked := strings.HasPrefix(string(file.Content), "# Generated by croft")
			equal(t, file.Path+" says that it is generated", marked, true)
			equal(t, "the clutter in "+file.Path, clutter.FindAllString(string(file.Content), -1), nil)
		}
	}
}
