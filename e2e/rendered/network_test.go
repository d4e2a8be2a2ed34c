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

// A caller is a pod in a namespace or, with none, a process on a node or a machine outside.
type caller struct{ namespace, address string }

// A call is a connection to a pod's port, from a namespace or from one of the callers below. It is to all pods of a
// namespace, or to one that is named as NAMESPACE/WORKLOAD.
type call struct {
	from, to string
	port     int
}

// overUDP is added to the number of a port that is not TCP.
const overUDP = 1 << 16

const (
	fromIngress    = "(ingress)"
	fromClusterDNS = "kube-system"
	fromMesh       = "(mesh)"
	fromLAN        = "(LAN)"
	fromInternet   = "(internet)"
	// fromOutside stands for the last three, and fromAnyone for all.
	fromOutside = "(outside)"
	fromAnyone  = "(anyone)"
)

var outsideCallers = map[caller]string{
	{"", "100.64.0.77"}: fromMesh, {"", "192.168.1.77"}: fromLAN, {"", "198.51.100.77"}: fromInternet,
}

// policies holds the NetworkPolicies of each namespace.
type policies map[string][]networkingv1.NetworkPolicySpec

func (c *cluster) policies() policies {
	all := policies{}
	for _, o := range c.all("NetworkPolicy") {
		spec := as[networkingv1.NetworkPolicy](c.t, o).Spec
		if len(spec.PolicyTypes) != 1 {
			c.t.Fatalf("the reader knows only policies for one direction, and %s is not one", o)
		}
		all[o.Namespace] = append(all[o.Namespace], spec)
	}
	return all
}

// applying returns the policies for one direction that select a pod.
func (p policies) applying(
	direction networkingv1.PolicyType, namespace string, pod labels.Set,
) (found []networkingv1.NetworkPolicySpec) {
	for _, policy := range p[namespace] {
		if policy.PolicyTypes[0] == direction && selects(&policy.PodSelector, pod) {
			found = append(found, policy)
		}
	}
	return found
}

// admit is for a pod with no labels.
func (p policies) admit(from caller, namespace string, port int) bool {
	return from.passes(p.applying(networkingv1.PolicyTypeIngress, namespace, nil), namespace, port)
}

// passes reports whether the policies that apply to a pod's ingress admit the caller.
func (c caller) passes(applying []networkingv1.NetworkPolicySpec, namespace string, port int) bool {
	for _, policy := range applying {
		for _, rule := range policy.Ingress {
			if coverPort(rule.Ports, port) && c.isAmong(rule.From, namespace) {
				return true
			}
		}
	}
	return len(applying) == 0
}

// letOut reports whether the pods of a namespace may connect to an address.
func (p policies) letOut(namespace, address string, port int) bool {
	applying := p.applying(networkingv1.PolicyTypeEgress, namespace, nil)
	for _, policy := range applying {
		for _, rule := range policy.Egress {
			if coverPort(rule.Ports, port) && (caller{"", address}).isAmong(rule.To, namespace) {
				return true
			}
		}
	}
	return len(applying) == 0
}

// coverPort reports whether a rule's ports, and ranges of ports, include one.
func coverPort(ports []networkingv1.NetworkPolicyPort, port int) bool {
	return len(ports) == 0 || slices.ContainsFunc(ports, func(p networkingv1.NetworkPolicyPort) bool {
		first, last := portRange(p)
		return first <= port && port <= last
	})
}

func portRange(p networkingv1.NetworkPolicyPort) (first, last int) {
	switch {
	case p.Port == nil:
		first, last = 1, overUDP-1
	case p.EndPort == nil:
		first, last = p.Port.IntValue(), p.Port.IntValue()
	default:
		first, last = p.Port.IntValue(), int(*p.EndPort)
	}
	if p.Protocol != nil && *p.Protocol == corev1.ProtocolUDP {
		return first + overUDP, last + overUDP
	}
	return first, last
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && compiled.Matches(set)
}

// isAmong reports whether a rule of a policy in a namespace names the caller, as one with no peers does.
func (c caller) isAmong(peers []networkingv1.NetworkPolicyPeer, namespace string) bool {
	return len(peers) == 0 || slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool {
		return c.is(peer, namespace)
	})
}

func (c caller) is(peer networkingv1.NetworkPolicyPeer, namespace string) bool {
	holdsCaller := func(block string) bool {
		return netip.MustParsePrefix(block).Contains(netip.MustParseAddr(c.address))
	}
	var own labels.Set
	if c.namespace == fromClusterDNS {
		own = labels.Set{"k8s-app": "kube-dns"}
	}
	switch {
	case peer.IPBlock != nil:
		return holdsCaller(peer.IPBlock.CIDR) && !slices.ContainsFunc(peer.IPBlock.Except, holdsCaller)
	case c.namespace == "", peer.PodSelector != nil && !selects(peer.PodSelector, own):
		return false
	case peer.NamespaceSelector == nil:
		return c.namespace == namespace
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

// A callee is a workload's pod or, where croft makes none, any pod of a namespace.
type callee struct {
	namespace, name string
	applying        []networkingv1.NetworkPolicySpec
}

func (c *cluster) callees(all policies) (callees []callee) {
	add := func(namespace, name string, pod labels.Set) {
		callees = append(callees, callee{namespace, name, all.applying(networkingv1.PolicyTypeIngress, namespace, pod)})
	}
	hasPods := map[string]bool{}
	for _, p := range c.pods() {
		if namespace := p.owner.Namespace; c.find("Namespace", "", namespace) != nil {
			hasPods[namespace] = true
			add(namespace, namespace+"/"+p.owner.Name, p.Labels)
		}
	}
	for _, o := range c.all("Namespace") {
		if !hasPods[o.Name] {
			add(o.Name, o.Name, nil)
		}
	}
	return callees
}

// opened lists the ports that any policy admits anyone to.
func (p policies) opened() (ports []int) {
	for _, policy := range slices.Concat(slices.Collect(maps.Values(p))...) {
		for _, rule := range policy.Ingress {
			for _, port := range rule.Ports {
				first, last := portRange(port)
				ports = append(ports, first, last)
			}
		}
	}
	return ports
}

// checkCalls tries each caller on each pod, at each port that is declared or opened anywhere and one that is not. The
// platform's calls and those given have to get through, and no others.
func (c *cluster) checkCalls(declared ...call) {
	all, wanted := c.policies(), map[call]bool{}
	ports := append(all.opened(), 7, 7+overUDP)
	for _, d := range append(platformCalls(), declared...) {
		wanted[d], ports = true, append(ports, d.port)
	}
	ports = slices.Compact(slices.Sorted(slices.Values(ports)))
	callers := map[caller]string{
		{"", "10.42.1.0"}:             fromIngress,
		{"default", "10.42.0.2"}:      "default",
		{fromClusterDNS, "10.42.0.3"}: fromClusterDNS,
	}
	maps.Copy(callers, outsideCallers)
	for _, o := range c.all("Namespace") {
		callers[caller{o.Name, "10.42.1.2"}] = o.Name
	}
	var mistakes []string
	callees := c.callees(all)
	for from, name := range callers {
		names := []string{name, fromAnyone}
		if outsideCallers[from] != "" {
			names = append(names, fromOutside)
		}
		for _, to := range callees {
			for _, port := range ports {
				want := name == to.namespace || slices.ContainsFunc(names, func(name string) bool {
					return wanted[call{name, to.namespace, port}] || wanted[call{name, to.name, port}]
				})
				if from.passes(to.applying, to.namespace, port) != want {
					mistakes = append(mistakes,
						fmt.Sprintf("%s to %s at %s: admitted is %t", name, to.name, portName(port), !want))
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

func portName(port int) string {
	if port > overUDP {
		return fmt.Sprint(port-overUDP, "/udp")
	}
	return fmt.Sprint(port, "/tcp")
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
