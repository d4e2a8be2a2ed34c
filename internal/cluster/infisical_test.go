package cluster

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/cluster/infisical"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

// tiered returns a converged platform in which db stands for the operator that delivers the app's Secret.
func tiered(t *testing.T) (Platform, *snapshot) {
	t.Helper()
	p, s := converged(t)
	p.Plan.Units[1].Tier = &plan.Tier{Folders: map[string]string{"app": "/nodes/core/app"}}
	p.Plan.Units[1].Seeds = []plan.SecretObject{{
		Namespace: "db", Name: "identity", Data: []plan.File{{Name: "id", Content: "((secret.ID))"}},
	}}
	return p, s
}

func complaint(namespace, condition, message string) []infisical.Object {
	o := infisical.Object{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}
	o.Status.Conditions = []metav1.Condition{
		{Type: "secrets.infisical.com/AuthMethod", Status: metav1.ConditionFalse, Message: "universal"},
		{Type: "secrets.infisical.com/" + condition, Status: metav1.ConditionFalse, Message: message},
	}
	return []infisical.Object{o}
}

func TestTheOperatorsFirstComplaintIsTheCause(t *testing.T) {
	p, s := tiered(t)
	want := func(cause string) {
		t.Helper()
		if diff := cmp.Diff([]string{cause}, s.explain(p).causes); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	s.infisical.Deliveries = complaint("app", "LastReconcileStatus",
		`executing "URL" at <fail "KEY is missing from /nodes/core/app">: `+
			`error calling fail: KEY is missing from /nodes/core/app`)
	want("app: KEY is missing from /nodes/core/app in Infisical; run croft secrets sync, and then croft bootstrap")
	s.infisical.Deliveries = append(s.infisical.Deliveries, infisical.Object{})
	if retries := s.infisical.Retries(time.Now()); len(retries) != 1 || retries[0].Namespace != "app" {
		t.Errorf("bootstrap would have these tried again: %v", retries)
	}
	s.infisical.Deliveries = complaint("app", "LastReconcileStatus", "403")
	want("app: its Secret cannot be had from Infisical: 403")
	s.infisical.Logins = complaint("db", "IsReady", "401")
	want("db: it cannot sign in to Infisical: 401")
	s.infisical.Connections = complaint("db", "IsReady", "no such host")
	want("db: it cannot sign in to Infisical: no such host")
}

func TestATiersCredentialIsSeededAfterItsNamespace(t *testing.T) {
	p, _ := tiered(t)
	if got := unsetSeeds(p.Plan, nil); len(got) != 1 || !strings.HasSuffix(got[0], "croft secrets set ID --cluster") {
		t.Errorf("without the value, the problems are %q", got)
	}
	p.Values = secrets.Values{"ID": "hush"}
	var applied []string
	for _, object := range seeds(p, heldKeys{}.secret("key"), remote{}) {
		if text, err := object.JSON(); err != nil || object.Namespace != kube.FluxNamespace {
			applied = append(applied, string(text))
		}
	}
	if diff := cmp.Diff([]string{
		`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"db"}}`,
		`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"identity","namespace":"db"},"data":{"id":"aHVzaA=="}}`,
	}, applied); diff != "" || unsetSeeds(p.Plan, p.Values) != nil {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAMissingOrOldCredentialIsAProblem(t *testing.T) {
	p, _ := tiered(t)
	for _, c := range []struct {
		held, want string
		values     secrets.Values
	}{
		{"", "db has not been given its credential; run croft bootstrap", nil},
		{
			"aHVzaA==", "db has another credential than the secrets file; run croft bootstrap",
			secrets.Values{"ID": "new"},
		},
		{"aHVzaA==", "", secrets.Values{"ID": "hush"}},
		{"aHVzaA==", "", nil},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if c.held == "" || r.URL.Path != "/api/v1/namespaces/db/secrets/identity" {
				http.NotFound(w, r)
				return
			}
			_, _ = io.WriteString(w, `{"data": {"id": "`+c.held+`"}}`)
		}))
		problems, err := clientOf(t, server).staleSeeds(t.Context(), p.Plan, c.values)
		if server.Close(); err != nil || strings.Join(problems, "\n") != c.want {
			t.Errorf("%+v gives %q and %v", c, problems, err)
		}
	}
}
