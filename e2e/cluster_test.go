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
	p.TB.Helper()
	answers := map[string]string{
		"croft": fmt.Sprintf(`{"data": {"platform": %q}}`, id),
		"nodes": `{"items": [{
			"metadata": {"name": "core"},
			"spec": {"podCIDR": "10.42.32.0/24"},
			"status": {"conditions": [{"type": "Ready", "status": "True"}]}
		}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			p.TB.Errorf("the cluster was sent %s %s", r.Method, r.URL)
		}
		if answer, ok := answers[path.Base(r.URL.Path)]; ok {
			fmt.Fprint(w, answer)
		} else {
			http.NotFound(w, r)
		}
	}))
	p.TB.Cleanup(server.Close)
	const kubeconfig = "current-context: test\n" +
		"contexts: [{name: test, context: {cluster: test}}]\n" +
		"clusters: [{name: test, cluster: {server: %q}}]\n"
	p.Write("kubeconfig", fmt.Sprintf(kubeconfig, server.URL))
	p.Env = []string{"KUBECONFIG=" + path.Join(p.Dir, "kubeconfig")}
}

// renderedPlatform returns a cluster's repository, and its id. The server of its git.url is on loopback, and is not
// trusted.
func renderedPlatform(t *testing.T) (*platform, string) {
	t.Helper()
	forge := httptest.NewUnstartedServer(http.NotFoundHandler())
	forge.Config.ErrorLog = log.New(io.Discard, "", 0)
	forge.StartTLS()
	t.Cleanup(forge.Close)
	p := makePlatform(t, "small")
	p.Edit("  notes:\n", "  notes:\n    image: example.com/notes:1.0\n")
	p.Edit("", "git: {url: '"+forge.URL+"/home.git'}\n")
	p.Croft("init")
	p.Croft("render")
	store, err := sopsfile.Open(p.Dir)
	must(t, err)
	return p, store.ClusterRecipient()
}

func TestStatusAndBootstrapNameWhatAClusterLacks(t *testing.T) {
	t.Parallel()
	p, id := renderedPlatform(t)
	p.pointAtCluster(id)
	const subnet = `the ingress node core has the pod subnet "10.42.32.0/24"`
	status, bootstrap := p.Try("", "status"), p.Try("", "bootstrap")
	if status.Code != 1 || bootstrap.Code != 1 {
		t.Errorf("status: %+v\nbootstrap: %+v", status, bootstrap)
	}
	contains(t, status.Stdout, subnet)
	contains(t, status.Stderr, "no backup covers any database or volume", "no alert has a receiver")
	contains(t, bootstrap.Stderr, "nothing was changed", subnet)
}

func TestEveryClusterCommandRefusesAnotherPlatformsCluster(t *testing.T) {
	t.Parallel()
	p, _ := renderedPlatform(t)
	p.Edit("", "backup: {endpoint: 'https://s3.test', bucket: home, keyID: ((secret.ID)), key: ((secret.KEY))}\n")
	p.pointAtCluster("another")
	commands := []string{"status", "logs", "bootstrap", "users link admin", "backup list", "backup restore notes --yes"}
	for _, command := range commands {
		r := p.Try("", strings.Fields(command)...)
		if r.Code != 2 || !strings.Contains(r.Stderr, "was bootstrapped from another platform") {
			t.Errorf("croft %s: %+v", command, r)
		}
	}
}
