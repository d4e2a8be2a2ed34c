//go:build full

package rendered

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	croftcluster "github.com/croft/croft/internal/cluster"
	"github.com/croft/croft/internal/holdings"
)

const withData = `apps:
  wiki: {image: example.com/wiki:1, database: true, volumes: {data: {path: /data}}}
`

// dataCluster is an API server in which a test plays the part of Flux, the operators and the provisioner.
type dataCluster struct {
	apiServer
	t        *testing.T
	client   *croftcluster.Client
	platform croftcluster.Platform
}

func (c dataCluster) put(format string, args ...any) {
	c.t.Helper()
	_, err := c.apply(c.t.Context(), parsed(c.t, fmt.Appendf(nil, format, args...)), false)
	check(c.t, err)
}

func claimPath(namespace, name string) string {
	return "/api/v1/namespaces/" + namespace + "/persistentvolumeclaims/" + name
}

// replaceClaim makes a new claim, in the place of any that has the name.
func (c dataCluster) replaceClaim(namespace, name, phase string) {
	c.t.Helper()
	const head = `"apiVersion": "v1", "kind": "PersistentVolumeClaim"`
	ctx, path := c.t.Context(), claimPath(namespace, name)
	if _, err := c.request(ctx, http.MethodDelete, path, nil); err == nil {
		// No controller is here to take the finalizer off.
		check(c.t, c.mergePatch(path, `{"metadata": {"finalizers": null}}`))
	}
	c.put(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": %q}}`, namespace)
	c.put(`{%s, "metadata": {"namespace": %q, "name": %q, "labels": {"cnpg.io/cluster": %[2]q}},
		"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}`,
		head, namespace, name)
	check(c.t, c.mergePatch(path+"/status", fmt.Sprintf(`{"status": {"phase": %q}}`, phase)))
}

func (c dataCluster) mergePatch(path, patch string) error {
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodPatch, c.url+path, strings.NewReader(patch))
	check(c.t, err)
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/merge-patch+json")
	response, err := c.apiServer.client.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (c dataCluster) data() croftcluster.Data {
	c.t.Helper()
	data, err := c.client.Data(c.t.Context(), c.platform)
	check(c.t, err)
	return data
}

func (c dataCluster) advises(want ...string) {
	c.t.Helper()
	var got []string
	for _, loss := range c.data().Losses() {
		got = append(got, loss.Restore)
	}
	equal(c.t, "the restores", got, want)
}

func TestFullAClaimThatIsMadeAgainIsALossUntilItIsAccepted(t *testing.T) {
	s, ctx := startAPIServer(t), t.Context()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, "current-context: test\n"+
		"contexts: [{name: test, context: {cluster: test, user: test}}]\n"+
		"users: [{name: test, user: {token: %q}}]\n"+
		"clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]\n",
		s.token, s.url, s.certificate), 0o600))
	client, err := croftcluster.Connect(kubeconfig, "")
	check(t, err)
	described, err := planned(bare + bucket + withData)
	check(t, err)
	c := dataCluster{s, t, client, croftcluster.Platform{Plan: described.Plan, ID: "test"}}
	c.put(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "flux-system"}}`)
	c.put(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "flux-system", "name": "croft"},
		"data": {"platform": "test"}}`)
	c.advises()
	makeAll := func() {
		c.replaceClaim("wiki", "wiki-data", "Bound")
		c.replaceClaim("postgres", "postgres-1", "Bound")
		c.replaceClaim("victoria-logs", "victoria-logs-data", "Bound")
	}
	makeAll()
	c.advises()

	makeAll()
	equal(t, "the warnings", c.data().Warnings,
		[]string{"the volume data of victoria-logs was lost, and has started empty; no backup covers it"})
	c.advises("--all")
	check(t, client.AcceptData(ctx, c.platform, []holdings.Part{{Component: "wiki", Volume: "data"}}))
	c.advises("--all --database")
	check(t, client.AcceptData(ctx, c.platform, c.data().Named("postgres")))
	c.advises()
	check(t, c.mergePatch(claimPath("wiki", "wiki-data")+"/status", `{"status": {"phase": "Lost"}}`))
	c.advises("wiki --volume data")

	t.Run("and a removed app's is deleted only once nothing uses it", func(t *testing.T) {
		c.t = t
		without, err := planned(bare + bucket)
		check(t, err)
		removed := croftcluster.Platform{Plan: without.Plan, ID: "test"}
		left := []holdings.Location{{Component: "wiki", Volumes: map[string]string{"data": "/data"}}}
		c.put(`{"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization",
			"metadata": {"namespace": "flux-system", "name": "wiki"},
			"spec": {"interval": "1m", "prune": true, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}}`)
		if _, err := client.PlanDeletion(ctx, removed, left); !strings.Contains(fmt.Sprint(err), "Kustomization wiki") {
			t.Errorf("before the push: %v", err)
		}
		const stage = "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations/wiki"
		_, err = c.request(ctx, http.MethodDelete, stage, nil)
		check(t, err)
		deletion, err := client.PlanDeletion(ctx, removed, left)
		check(t, err)
		equal(t, "the claims that go", deletion.Claims, []string{"wiki-data"})
		equal(t, "whether the namespace goes", deletion.WholeNamespace, true)
		check(t, client.Delete(ctx, removed, deletion))
		check(t, c.mergePatch(claimPath("wiki", "wiki-data"), `{"metadata": {"finalizers": null}}`))
		// The app can come back without an alarm.
		c.advises()
	})
}
