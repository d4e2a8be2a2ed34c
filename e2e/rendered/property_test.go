package rendered

import (
	"flag"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/croft/croft/internal/secrets"
)

// seed makes the run repeatable and short, unless -rapid.seed or -rapid.checks asks for another.
var seed = sync.OnceValue(func() error {
	defaults := map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.nofailfile": "true"}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			return err
		}
	}
	return nil
})

func TestAnyValidFileGivesASoundCluster(t *testing.T) {
	check(t, seed())
	rapid.Check(t, func(t *rapid.T) {
		f := drawFile(t)
		c := reconcile(t, render(t, f.String(), f.secrets), sharedKey)
		c.checkSound()
		c.checkCalls(f.calls...)
		c.files.checkHidden(t, f.hidden...)
		for name, want := range f.processes {
			c.checkReceived(name, want, f.inits[name])
		}
		for name, want := range f.envs {
			equal(t, name+"'s Secret", only(c.get("Secret", name, name+"-env").data(t), want), want)
		}
		for name, want := range f.values {
			equal(t, name+"'s values", c.chartValues(name), want)
		}
	})
}

// Chance would take long to try each piece in each position, and with and without substitution.
func TestEveryAwkwardStringArrivesAsTyped(t *testing.T) {
	for name, other := range map[string]string{"verbatim": "x", "substituted": "example.com"} {
		t.Run(name, func(t *testing.T) {
			want, chosen := process{Env: map[string]string{"E0": other}, Files: map[string]string{}}, secrets.Values{}
			var env, files, args []string
			for _, piece := range awkward {
				for _, form := range []string{"%s", "a%s", "%sa", "a\n%s\nb\n", other + "%s" + other} {
					literal, key := fmt.Sprintf(form, piece), fmt.Sprint("K", len(args))
					typed := fmt.Sprintf("%+q", strings.ReplaceAll(literal, "((", "(((("))
					args, env, files = append(args, typed), append(env, key+": "+typed), append(files, key+": "+typed)
					want.Args = append(want.Args, literal)
					want.Env[key] = literal
					want.Files["/etc/croft/files/"+key] = literal
				}
				key := fmt.Sprint("S", len(chosen))
				env = append(env, fmt.Sprintf("%s: ((secret.%[1]s)), IN%[1]s: $((secret.%[1]s))$", key))
				chosen[key], want.Env[key], want.Env["IN"+key] = piece, piece, "$"+piece+"$"
			}
			source := bare + fmt.Sprintf(
				"apps:\n  echo: {image: registry.test/echo:1.0.0, args: [%s], env: {E0: %s, %s}, files: {%s}}\n",
				strings.Join(args, ", "), other, strings.Join(env, ", "), strings.Join(files, ", "))
			c := reconcile(t, render(t, source, chosen), sharedKey, "echo")
			equal(t, "substituted", c.stages["echo"].Spec.PostBuild != nil, name == "substituted")
			c.checkReceived("echo", want, nil)
		})
	}
}

func TestAChartValueThatFluxWouldSpoilIsRefused(t *testing.T) {
	for _, char := range uncarried {
		const app = "apps:\n  wiki: {chart: {repository: 'https://charts.test', name: wiki, version: 1.0.0, " +
			"values: {motto: %+q}}}\n"
		_, err := renderFiles(bare+fmt.Sprintf(app, string(char)), nil)
		if want := fmt.Sprintf("%U", char); !mentions(err, want, "wiki") {
			t.Errorf("got %v, want an error that names wiki and %s", err, want)
		}
	}
}

func TestAChartsHiddenValuesMayStartWithAByteOrderMarkOrATab(t *testing.T) {
	c := reconcile(t, render(t, bare+`apps:
  wiki:
    chart: {repository: "https://charts.test", name: wiki, version: 1.0.0, values: {"\t\n": "\ufeff((secret.KEY))"}}
`, nil), sharedKey, "wiki")
	equal(t, "values", c.chartValues("wiki"), map[string]string{"\t\n": "\ufeff" + madeUp("KEY")})
}

// checkReceived compares what an app's containers receive with what was typed. croft may add variables and files.
func (c *cluster) checkReceived(name string, want process, init []string) {
	receives := func(what string, got process) {
		got.Env, got.Files = only(got.Env, want.Env), only(got.Files, want.Files)
		equal(c.t, what, got, want)
	}
	p := c.pod(name)
	receives(name, c.run(name))
	if init != nil {
		want.Command, want.Args = init, nil
		receives(name+"'s init step", c.start(p, p.Spec.InitContainers[0]))
	}
}

func only(got, want map[string]string) map[string]string {
	maps.DeleteFunc(got, func(key, _ string) bool { _, wanted := want[key]; return !wanted })
	return got
}

// chartValues merges a release's flat values as helm-controller does.
func (c *cluster) chartValues(name string) map[string]string {
	o, values := c.get("HelmRelease", name, name), map[string]string{}
	for _, from := range specOf[helmRelease](c.t, o).ValuesFrom {
		check(c.t, yaml.Unmarshal([]byte(c.entry(o, from.Kind, from.Name, "values.yaml")), &values))
	}
	maps.Copy(values, specOf[struct{ Values map[string]string }](c.t, o).Values)
	return values
}
