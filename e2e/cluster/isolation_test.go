//go:build full

package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/e2e/lab"
)

// webhook is the one port that admits every pod, because no selector matches the API server.
const webhook = "cnpg-system:9443"

// pod returns the one running pod in a namespace.
func (p *platform) pod(t *testing.T, namespace string) corev1.Pod {
	t.Helper()
	pods, err := p.pods(t.Context())
	must(t, err)
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.Namespace != namespace })
	if len(pods) != 1 {
		t.Fatalf("%s has %d running pods, want 1", namespace, len(pods))
	}
	return pods[0]
}

// A destination is a port of a pod, at the pod's address or at its node's.
type destination struct {
	// name is NAMESPACE:PORT or NODE:PORT, followed by /udp where that applies.
	name, address string
	port          int32
	isUDP, onNode bool
}

func destinationsOf(pod corev1.Pod) (all []destination) {
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			add := func(owner, address string, number int32) {
				d := destination{
					name: fmt.Sprint(owner, ":", number), address: address, port: number,
					isUDP: port.Protocol == corev1.ProtocolUDP, onNode: address == pod.Status.HostIP,
				}
				if d.isUDP {
					d.name += "/udp"
				}
				all = append(all, d)
			}
			add(pod.Namespace, pod.Status.PodIP, port.ContainerPort)
			if port.HostPort != 0 && !pod.Spec.HostNetwork {
				add(pod.Spec.NodeName, pod.Status.HostIP, port.HostPort)
			}
		}
	}
	return all
}

// answers takes a UDP port for that of dnsmasq, which is the only one.
func (d destination) answers(ctx context.Context, from lab.Network) bool {
	if d.isUDP {
		return resolvesNAS(ctx, from, "udp", d.address) == nil
	}
	return connects(ctx, from, d.address, d.port)
}

// reachability connects from every pod to every port of every pod in another namespace. It returns, by the caller's
// namespace, the name of each destination that answered. Only the given apps try those at a node's address, from which
// the platform's own pods are not kept.
func (p *platform) reachability(ctx context.Context, apps []string) (map[string][]string, error) {
	pods, err := p.pods(ctx)
	if err != nil {
		return nil, err
	}
	// NetworkPolicy does not apply to a node's own network. But an app there is closed to those who do not call it.
	onHost := func(pod corev1.Pod) bool { return pod.Spec.HostNetwork }
	callers := slices.DeleteFunc(slices.Clone(pods), onHost)
	callees := slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return onHost(pod) && pod.Namespace != "house" })

	var (
		probes sync.WaitGroup
		mu     sync.Mutex
		calls  = map[string][]string{}
	)
	defer probes.Wait()
	for _, from := range callers {
		network, err := p.PodNetwork(from)
		if err != nil {
			return nil, err
		}
		for _, to := range callees {
			// The tree does not own the last two.
			if slices.Contains([]string{from.Namespace, "kube-system", "flux-system"}, to.Namespace) {
				continue
			}
			for _, callee := range destinationsOf(to) {
				if callee.onNode && !slices.Contains(apps, from.Namespace) {
					continue
				}
				probes.Go(func() {
					if callee.name != webhook && callee.answers(ctx, network) {
						mu.Lock()
						defer mu.Unlock()
						calls[from.Namespace] = append(calls[from.Namespace], callee.name)
						slices.Sort(calls[from.Namespace])
					}
				})
			}
		}
	}
	return calls, nil
}

// declaredCalls returns those of testdata/croft.yaml.
func declaredCalls() map[string][]string {
	return map[string][]string{
		"cnpg-system": {"postgres:5432", "postgres:8000"},
		"dex":         {"postgres:5432"},
		"echo":        {"inner:8080"},
		"gatus": {
			"auth:4180", "copyparty:3923", "dex:5556", "echo:8080", "glance:8080", "grafana:3000", "inner:8080",
			"kube-state-metrics:8080", "ledger:8080", "own-login:8080", "postgres:5432", "reader:8080", "site:8080",
			"victoria-logs:9428", "victoria-metrics:8428", "vmagent:8429",
		},
		"glance":  {"gatus:8080", "victoria-logs:9428", "victoria-metrics:8428"},
		"grafana": {"postgres:5432", "victoria-logs:9428", "victoria-metrics:8428"},
		// It has a pod on each node.
		"log-collector": {"victoria-logs:9428", "victoria-logs:9428"},
		"ledger":        {"postgres:5432"},
		"reader":        {"postgres:5432"},
		"vmagent": {
			"auth:44180", "cert-manager:9402", "cnpg-system:8080", "dex:5558", "echo:8080", "gatus:8080",
			"k8up:8080", "kube-state-metrics:8080", "log-collector:2020", "log-collector:2020", "postgres:9187",
			"victoria-logs:9428", "victoria-metrics:8428",
		},
	}
}

func TestFullOnlyDeclaredCallsPass(t *testing.T) { shared(t).checkCalls(t, declaredCalls()) }

func (p *platform) checkCalls(t *testing.T, want map[string][]string, apps ...string) {
	t.Helper()
	// A node takes some seconds to apply the policies to a new pod.
	eventually(t, "exactly the declared calls pass", func(ctx context.Context) error {
		got, err := p.reachability(ctx, apps)
		return errors.Join(err, differs(want, got))
	})
}

func TestFullAPodCannotAssertAnIdentityToCopyparty(t *testing.T) {
	p := shared(t)
	type listing struct{ Acct string }
	if got := await[listing](t, p.administrator(t), internal("files")+"/?ls"); got.Acct != "admin" {
		t.Fatalf("through the ingress, the administrator is %q", got.Acct)
	}

	// The policy admits Gatus, for its probe.
	gatus, err := p.PodNetwork(p.pod(t, "gatus"))
	must(t, err)
	r, err := p.visitor(gatus, p.pod(t, "copyparty").Status.PodIP).send(t.Context(), http.MethodGet,
		"http://copyparty:3923/?ls", "", http.Header{
			"X-Auth-Request-Preferred-Username": {"admin"},
			"X-Auth-Request-Groups":             {"administrators"},
		})
	must(t, err)
	if strings.Contains(r.body, "admin") {
		t.Error(r.unexpected())
	}
}

func TestFullATenantCannotOpenAnothersDatabase(t *testing.T) {
	p := shared(t)
	const query = "select current_database()"
	own, err := p.psql(t.Context(), "reader", "reader", query)
	must(t, err)
	must(t, differs("reader", own))
	for _, other := range []string{"dex", "gatus", "postgres"} {
		out, err := p.psql(t.Context(), "reader", other, query)
		if err == nil || !strings.Contains(err.Error(), "pg_hba.conf rejects") {
			t.Errorf("opening %s gave %q and %v, want a refusal", other, out, err)
		}
	}
}
