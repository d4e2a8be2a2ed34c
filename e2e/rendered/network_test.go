package rendered

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// A caller is a pod in a namespace or, with none, a process on a node.
type caller struct{ namespace, address string }

// A call is a connection to a pod's port, from a namespace or from one of the two callers below.
type call struct {
	from, to string
	port     int
}

const (
	fromIngress = "(ingress)"
	fromAnyone  = "(anyone)"
)

// policies holds the NetworkPolicies of each namespace.
type policies map[string][]networkingv1.NetworkPolicySpec

func (c *cluster) policies() policies {
	all := policies{}
	for _, o := range c.all("NetworkPolicy") {
		spec := as[networkingv1.NetworkPolicy](c.t, o).Spec
		onlyIngress := slices.Equal(spec.PolicyTypes, []networkingv1.PolicyType{networkingv1.PolicyTypeIngress})
		if spec.PodSelector.Size() > 0 || !onlyIngress {
			c.t.Fatalf("the reader knows only policies on all ingress to a namespace, and %s is not one", o)
		}
		all[o.Namespace] = append(all[o.Namespace], spec)
	}
	return all
}

func (p policies) admit(from caller, namespace string, port int) bool {
	for _, policy := range p[namespace] {
		for _, rule := range policy.Ingress {
			opensPort := func(p networkingv1.NetworkPolicyPort) bool { return covers(p, port) }
			namesCaller := func(peer networkingv1.NetworkPolicyPeer) bool { return from.is(peer, namespace) }
			portAllowed := len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, opensPort)
			callerAllowed := len(rule.From) == 0 || slices.ContainsFunc(rule.From, namesCaller)
			if portAllowed && callerAllowed {
				return true
			}
		}
	}
	return len(p[namespace]) == 0
}

// covers reports whether one of a rule's ports, or ranges of ports, includes a TCP port.
func covers(p networkingv1.NetworkPolicyPort, port int) bool {
	if p.Protocol != nil && *p.Protocol != corev1.ProtocolTCP {
		return false
	}
	if p.Port == nil || p.Port.IntValue() == port {
		return true
	}
	return p.EndPort != nil && p.Port.IntValue() <= port && port <= int(*p.EndPort)
}

func (c caller) is(peer networkingv1.NetworkPolicyPeer, callee string) bool {
	selects := func(selector *metav1.LabelSelector, set labels.Set) bool {
		compiled, err := metav1.LabelSelectorAsSelector(selector)
		return err == nil && compiled.Matches(set)
	}
	switch {
	case peer.IPBlock != nil:
		return netip.MustParsePrefix(peer.IPBlock.CIDR).Contains(netip.MustParseAddr(c.address))
	case c.namespace == "", peer.PodSelector != nil && !selects(peer.PodSelector, nil):
		return false
	case peer.NamespaceSelector == nil:
		return c.namespace == callee
	}
	return selects(peer.NamespaceSelector, labels.Set{corev1.LabelMetadataName: c.namespace})
}

// platformCalls is what the platform's own programs ask of each other.
func platformCalls() []call {
	calls := []call{
		{"dex", "postgres", 5432}, {"pocket-id", "postgres", 5432},
		{"cnpg-system", "postgres", 5432}, {"cnpg-system", "postgres", 8000},
		{fromAnyone, "cert-manager", 10250}, {fromAnyone, "cnpg-system", 9443},
		{"glance", "gatus", 8080}, {"glance", "victoria-metrics", 8428}, {"glance", "victoria-logs", 9428},
		{"gatus", "postgres", 5432}, {"gatus", "vmagent", 8429}, {"gatus", "kube-state-metrics", 8080},
		{"grafana", "postgres", 5432}, {"grafana", "victoria-metrics", 8428}, {"grafana", "victoria-logs", 9428},
		{"log-collector", "victoria-logs", 9428},
	}
	for to, port := range map[string]int{
		"auth": 4180, "copyparty": 3923, "dex": 5556, "pocket-id": 1411,
		"gatus": 8080, "glance": 8080, "grafana": 3000, "victoria-logs": 9428, "victoria-metrics": 8428,
	} {
		calls = append(calls, call{fromIngress, to, port}, call{"gatus", to, port})
	}
	for to, port := range map[string]int{
		"auth": 44180, "cert-manager": 9402, "cnpg-system": 8080, "dex": 5558, "gatus": 8080, "k8up": 8080,
		"kube-state-metrics": 8080, "postgres": 9187, "victoria-logs": 9428, "victoria-metrics": 8428,
		"log-collector": 2020,
	} {
		calls = append(calls, call{"vmagent", to, port})
	}
	return calls
}

// checkCalls tries each caller on each namespace, at each port that is declared or opened anywhere and one that is
// not. The platform's calls and those given have to get through, and no others.
func (c *cluster) checkCalls(declared ...call) {
	all, wanted, ports := c.policies(), map[call]bool{}, map[int]bool{7: true}
	for _, d := range append(platformCalls(), declared...) {
		wanted[d], ports[d.port] = true, true
	}
	for _, policy := range slices.Concat(slices.Collect(maps.Values(all))...) {
		for _, rule := range policy.Ingress {
			for _, port := range rule.Ports {
				ports[port.Port.IntValue()] = true
			}
		}
	}
	callers := map[caller]string{
		{"", "10.42.1.0"}:        fromIngress,
		{"default", "10.42.0.2"}: "default",
		{"", "100.64.0.77"}:      "(mesh)",
	}
	namespaces := c.all("Namespace")
	for _, o := range namespaces {
		callers[caller{o.Name, "10.42.1.2"}] = o.Name
	}
	var mistakes []string
	for from, name := range callers {
		for _, to := range namespaces {
			for port := range ports {
				want := name == to.Name || wanted[call{name, to.Name, port}] || wanted[call{fromAnyone, to.Name, port}]
				if all.admit(from, to.Name, port) != want {
					mistakes = append(mistakes, fmt.Sprintf("%s to %s:%d: admitted is %t", name, to.Name, port, !want))
				}
			}
		}
	}
	slices.Sort(mistakes)
	if mistakes != nil {
		examples := strings.Join(mistakes[:min(len(mistakes), 10)], "\n")
		c.t.Errorf("%d calls are decided wrongly, such as:\n%s", len(mistakes), examples)
	}
}

func TestTheIngressIsAdmittedFromTheFirst32NodesAndNoPod(t *testing.T) {
	all := starter(t).policies()
	for subnet := range 34 {
		for host := range 256 {
			address := fmt.Sprintf("10.42.%d.%d", subnet, host)
			equal(t, address+" is admitted", all.admit(caller{"", address}, "reader", 8080), host == 0 && subnet < 32)
		}
	}
}

func TestEachCallerHasAFileThatOpensThePodsPort(t *testing.T) {
	c := household(t)
	var files []string
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		if file, ok := strings.CutPrefix(name, "infra/policies/app/board/netpol-"); ok {
			files = append(files, strings.TrimSuffix(file, ".yaml"))
		}
	}
	equal(t, "board's policies", files, []string{
		"allow-from-gatus", "allow-from-photos", "allow-from-traefik-internal", "allow-same-namespace",
		"default-deny",
	})
	equal(t, "what photos is told", c.run("photos").Env["BOARD"], "http://web.board.svc.cluster.local:80")
	for port, want := range map[int]bool{80: false, 8000: true} {
		admitted := c.policies().admit(caller{"photos", "10.42.0.5"}, "board", port)
		equal(t, fmt.Sprint("port ", port, " is open"), admitted, want)
	}
}
