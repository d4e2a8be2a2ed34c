package platform_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

func parse(t *testing.T, content string) *spec.Spec {
	t.Helper()
	s, err := spec.Parse([]byte(content), t.TempDir(), platform.Check)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func localPlan(t *testing.T, s *spec.Spec) *plan.Plan {
	t.Helper()
	p, err := platform.Rehearsal(s).Plan(plan.Local)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestNothingOfProductionReachesTheLocalPlan(t *testing.T) {
	full, err := os.ReadFile("../spec/testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	p := localPlan(t, parse(t, string(full)))
	for _, secret := range p.Secrets() {
		if secret.Recipe == plan.Supplied {
			t.Errorf("the plan reads %s", secret.Name)
		}
	}
	for _, unit := range p.Units {
		texts := fmt.Sprint(unit.Texts())
		for _, production := range []string{"box.example.com", "s3.example.com", "infisical", "100.64.0", "203.0.113"} {
			if strings.Contains(texts, production) {
				t.Errorf("%s is given %s", unit.Name, production)
			}
		}
	}
}

func TestEachComponentCanBeTurnedOffOrSaysWhoNeedsIt(t *testing.T) {
	neededBy := map[string]string{
		"traefik-internal": "glance", "traefik-edge": "pocket-id",
		"pocket-id": "oauth2-proxy", "oauth2-proxy": "reader",
		"postgres": "reader", "victoria-metrics": "vmagent", "victoria-logs": "log-collector",
		"cert-manager": "traefik-edge", "cloudnative-pg": "postgres", "coredns": "gatus",
	}
	for _, name := range platform.Names() {
		content := string(spec.Starter()) + "\ncomponents: {" + name + ": {enabled: false}}\n"
		if user, needed := neededBy[name]; needed {
			_, err := spec.Parse([]byte(content), t.TempDir(), platform.Check)
			saysWhy := strings.Contains(fmt.Sprint(err), name+" cannot be turned off")
			if !saysWhy || !strings.Contains(err.Error(), user) {
				t.Errorf("turning off %s gives %v, want it to name %s", name, err, user)
			}
		} else if name == "dex" {
			// Only croft up needs it here.
			_, err := platform.Rehearsal(parse(t, content)).Plan(plan.Local)
			if err == nil || !strings.Contains(err.Error(), "oauth2-proxy") {
				t.Errorf("turning off dex gives %v", err)
			}
		} else if localPlan(t, parse(t, content)).Has(name) {
			t.Errorf("%s still runs", name)
		}
	}
}

func TestWhatIsLessSafeThanItLooksIsWarnedOf(t *testing.T) {
	const app = "  wiki: {image: \"example.com/wiki:1\", port: 80, login: oidc, oidc: {callback: /cb}%s}\n"
	warnings := func(extra string) string {
		content := strings.Replace(string(spec.Starter()), "\napps:\n", "\napps:\n"+fmt.Sprintf(app, extra), 1)
		return strings.Join(platform.Warnings(platform.LocalForm(parse(t, content))), "\n")
	}
	if got := warnings(""); got != "" {
		t.Errorf("with everyone allowed: %s", got)
	}
	const secretInArgs = ", args: [--key, ((oidc.clientSecret))]"
	if got := warnings(secretInArgs); !strings.HasPrefix(got, "apps.wiki.args[1] puts a secret") {
		t.Errorf("got %q", got)
	}
	if got := warnings(", groups: [administrators]"); !strings.Contains(got, "so guest can sign in to wiki") {
		t.Errorf("got %q", got)
	}
}
