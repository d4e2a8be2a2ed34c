//go:build full

package rendered

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

// A followingCluster is a real API server, on which the test writes what Flux would.
type followingCluster struct {
	t   *testing.T
	api *kubeapi.Client
}

const (
	fluxSource = "/apis/source.toolkit.fluxcd.io/v1/namespaces/flux-system/gitrepositories/flux-system"
	fluxEntry  = "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations/flux-system"
)

// bootstrapped returns a cluster that knows its platform by the cluster's recipient, and that has the one key.
func bootstrapped(c clone) followingCluster {
	t, server := c.t, startAPIServer(c.t)
	const kubeconfig = "current-context: test\ncontexts: [{name: test, context: {cluster: test, user: test}}]\n" +
		"clusters: [{name: test, cluster: {server: %q, insecure-skip-tls-verify: true}}]\n" +
		"users: [{name: test, user: {token: %q}}]\n"
	check(t, os.WriteFile(os.Getenv("KUBECONFIG"), fmt.Appendf(nil, kubeconfig, server.url, server.token), 0o600))
	api, err := kubeapi.Connect("", "")
	check(t, err)
	store, err := sopsfile.Open(c.dir)
	check(t, err)
	object := func(version, kind, name, rest string) string {
		return fmt.Sprintf(`{"apiVersion": %q, "kind": %q, "metadata": {"namespace": "flux-system", "name": %q}, %s}`,
			version, kind, name, rest)
	}
	for _, document := range []string{
		`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "flux-system"}}`,
		object("v1", "ConfigMap", "croft", fmt.Sprintf(`"data": {"platform": %q}`, store.ClusterRecipient())),
		object("v1", "Secret", "sops-age", fmt.Sprintf(`"stringData": {"age.agekey": %q}`, c.clusterKey())),
		object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system",
			`"spec": {"url": "https://git.test/home.git", "interval": "1m"}`),
		object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system",
			`"spec": {"interval": "1m", "prune": true, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}`),
	} {
		check(t, api.Apply(t.Context(), []byte(document)))
	}
	return followingCluster{t, api}
}

func (f followingCluster) report(path, status string) {
	patch := json.RawMessage(`{"status": ` + status + `}`)
	check(f.t, f.api.Send(f.t.Context(), http.MethodPatch, path+"/status", patch, nil))
}

func (f followingCluster) fetch(commit string) {
	f.report(fluxSource, fmt.Sprintf(`{"artifact": {"revision": "main@sha1:%s", "digest": "sha256:0", "path": "a", `+
		`"url": "a", "lastUpdateTime": "2026-01-02T03:04:05Z"}}`, commit))
}

func (f followingCluster) apply(commit string) {
	f.fetch(commit)
	f.report(fluxEntry, fmt.Sprintf(`{"observedGeneration": 1, "lastAppliedRevision": "main@sha1:%s", "conditions": [`+
		`{"type": "Ready", "status": "True", "reason": "Done", "message": "", `+
		`"lastTransitionTime": "2026-01-02T03:04:05Z"}]}`, commit))
}

// holds checks the cluster's keys, and returns them as Flux reads them.
func (f followingCluster) holds(keys ...string) string {
	f.t.Helper()
	secret, err := kubeapi.Get[corev1.Secret](f.t.Context(), f.api, "/api/v1/namespaces/flux-system/secrets/sops-age")
	check(f.t, err)
	held := string(secret.Data["age.agekey"])
	slices.Sort(keys)
	equal(f.t, "the cluster's keys", slices.Sorted(strings.FieldsSeq(held)), keys)
	return held
}

func TestFullARunningClusterChangesItsKey(t *testing.T) {
	c := newPlatform(t, withNotes)
	outdated, one := c.admit()
	_, two := c.admit()
	_, three := c.admit()
	cluster, firstKey, oldTree := bootstrapped(c), c.clusterKey(), c.files()
	cluster.apply(c.git("rev-parse", "HEAD"))
	saysNothingOfKeys := func(c clone) {
		t.Helper()
		if said := c.croft(1, "status"); strings.Contains(said, " key") {
			t.Errorf("a false alarm:\n%s", said)
		}
	}
	saysNothingOfKeys(c)
	c.croft(0, "operators sync", "has its key, and no former one")

	t.Log("the key before the push")
	c.croft(0, "operators remove "+one)
	secondKey := c.clusterKey()
	c.croft(1, "status", "lacks the new key", "operators sync")
	c.croft(0, "operators sync", "given its new key", "from before the removal")
	pushed := c.commit()
	both := cluster.holds(firstKey, secondKey)
	reconcile(t, oldTree, both)
	reconcile(t, c.files(), both)
	outdated.croft(0, "operators sync")
	cluster.fetch(pushed)
	c.croft(0, "operators sync", "has not applied")
	c.croft(1, "status", "keeps its former key")
	cluster.holds(firstKey, secondKey)
	cluster.apply(pushed)
	c.croft(1, "status", "no longer needs its former key", "operators sync")
	c.croft(0, "operators sync", "former key is dropped")
	saysNothingOfKeys(c)
	outdated.croft(2, "operators sync", "pull first")
	cluster.holds(secondKey)

	t.Log("two removals, and the push before the key")
	c.sealOwn("own.sops.yaml")
	unconverted := c.read("own.sops.yaml")
	c.croft(0, "operators remove "+two)
	c.croft(0, "operators remove "+three)
	c.write("own.sops.yaml", unconverted)
	lastKey := c.clusterKey()
	pushed = c.commit()
	cluster.fetch(pushed)
	c.croft(1, "status", "lacks the new key")
	c.croft(0, "operators sync", "given its new key")
	cluster.apply(pushed)
	c.croft(0, "operators sync", "needs it for own.sops.yaml")
	cluster.holds(secondKey, lastKey)
	c.croft(0, "operators repair", "Wrote own.sops.yaml")
	cluster.apply(c.commit())
	c.croft(0, "operators sync", "former key is dropped")
	cluster.holds(lastKey)

	t.Log("another platform")
	another := clone{t, t.TempDir(), c.home}
	another.croft(0, "init")
	another.croft(2, "operators sync", "bootstrapped from another platform")
	cluster.holds(lastKey)
}
