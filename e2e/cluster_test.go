package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/croft/croft/internal/secrets/sopsfile"
)

// pointAtCluster gives a platform a stand-in for an API server. It has one ready node, whose pod subnet is the 33rd,
// and the marker of the platform with an id.
func (p *platform) pointAtCluster(id string) {
	p.tb.Helper()
	answers := map[string]string{
		"croft": fmt.Sprintf(`{"data": {"platform": %q}}`, id),
		"nodes": `{"items": [{"metadata": {"name": "core"}, "spec": {"podCIDR": "10.42.32.0/24"}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			p.tb.Errorf("the cluster was sent %s %s", r.Method, r.URL)
		}
		if answer, ok := answers[path.Base(r.URL.Path)]; ok {
			fmt.Fprint(w, answer)
		} else {
			http.NotFound(w, r)
		}
	}))
	p.tb.Cleanup(server.Close)
	p.write("kubeconfig", fmt.Sprintf("{current-context: test, contexts: [{name: test, context: {cluster: test}}], clusters: [{name: test, cluster: {server: %q}}]}", server.URL))
	p.env = []string{"KUBECONFIG=" + path.Join(p.dir, "kubeconfig")}
}

// renderedPlatform returns a cluster's repository, and its id. The server of its git.url is on loopback, and is not trusted.
func renderedPlatform(t *testing.T) (*platform, string) {
	t.Helper()
	forge := httptest.NewUnstartedServer(http.NotFoundHandler())
	forge.Config.ErrorLog = log.New(io.Discard, "", 0)
	forge.StartTLS()
	t.Cleanup(forge.Close)
	p := makePlatform(t, "small")
	p.edit("  notes:\n", "  notes:\n    image: example.com/notes:1.0\n")
	p.edit("", "git: {url: '"+forge.URL+"/home.git'}\n")
	p.croft("init")
	p.croft("render")
	store, err := sopsfile.Open(p.dir)
	must(t, err)
	return p, store.ClusterRecipient()
}

func TestStatusAndBootstrapNameWhatAClusterLacks(t *testing.T) {
	t.Parallel()
	p, id := renderedPlatform(t)
	p.pointAtCluster(id)
	const subnet = `the ingress node core has the pod subnet "10.42.32.0/24"`
	status, bootstrap := p.try("", "status"), p.try("", "bootstrap")
	if status.code != 1 || bootstrap.code != 1 {
		t.Errorf("status: %+v\nbootstrap: %+v", status, bootstrap)
	}
	contains(t, status.stdout, subnet)
	contains(t, status.stderr, "no backup covers any database or volume", "no alert has a receiver")
	contains(t, bootstrap.stderr, "nothing was changed", subnet)
}

func TestEveryClusterCommandRefusesAnotherPlatformsCluster(t *testing.T) {
	t.Parallel()
	p, _ := renderedPlatform(t)
	p.edit("", "backup: {endpoint: 'https://s3.test', bucket: home, keyID: ((secret.ID)), key: ((secret.KEY))}\n")
	p.pointAtCluster("another")
	for _, command := range []string{"status", "logs", "bootstrap", "users link admin", "backup list", "backup restore notes --yes"} {
		if r := p.try("", strings.Fields(command)...); r.code != 2 || !strings.Contains(r.stderr, "was bootstrapped from another platform") {
			t.Errorf("croft %s: %+v", command, r)
		}
	}
}
