package certmanager

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// solverPort is where the pod that answers an HTTP-01 challenge listens.
const solverPort = 8089

type httpSolver struct {
	Ingress struct {
		Class       string             `json:"ingressClassName"`
		ServiceType corev1.ServiceType `json:"serviceType"`
		Template    struct {
			Metadata struct {
				Annotations map[string]string `json:"annotations"`
			} `json:"metadata"`
		} `json:"ingressTemplate"`
		Pod struct {
			Spec struct {
				NodeSelector map[string]string `json:"nodeSelector"`
			} `json:"spec"`
		} `json:"podTemplate"`
	} `json:"ingress"`
}

// httpStage returns the issuer that proves names by HTTP-01. For each challenge, cert-manager makes a pod, a Service
// and an Ingress beside the Certificate, in the edge's namespace. The pod's image has the chart's version.
func httpStage(c *spec.Certificates, g *plan.Graph) plan.Stage {
	edge, authority := g.Performer(plan.EdgeIngress), g.Site.Authority
	var http01 httpSolver
	http01.Ingress.Class = string(plan.Edge)
	http01.Ingress.ServiceType = corev1.ServiceTypeClusterIP // the default opens a port on every node
	http01.Ingress.Template.Metadata.Annotations = map[string]string{
		"traefik.ingress.kubernetes.io/router.entrypoints": kube.HTTPEntryPoint + "," + kube.HTTPSEntryPoint,
		// The longest rule would win, and that of an app with several hosts or open paths can be longer than this one.
		"traefik.ingress.kubernetes.io/router.priority": "1000000",
	}
	http01.Ingress.Pod.Spec.NodeSelector = kube.NodeSelector(edge)
	return plan.Stage{
		// Until this issuer works, the edge serves its wildcard, so the platform does not wait for it.
		Name: authority.HTTPIssuer, Aside: true, AwaitsTrust: len(authority.Roots) > 0,
		Objects: []plan.Object{
			clusterIssuer(authority.HTTPIssuer, issuerSpec{ACME: acme(c, solver{HTTP01: &http01})}),
			solverPolicy(edge.Namespace),
		},
	}
}

// solverPolicy lets the edge, which is on its node's network, reach the solvers' pods.
func solverPolicy(namespace string) plan.Object {
	rule := networkingv1.NetworkPolicyIngressRule{Ports: []networkingv1.NetworkPolicyPort{{
		Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt(solverPort)),
	}}}
	for _, block := range kube.PodSubnets(32) {
		rule.From = append(rule.From, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: block}})
	}
	return plan.Object{
		APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy", Namespace: namespace, Name: "allow-http01-solvers",
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{kube.SolverLabel: "true"}},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress:     []networkingv1.NetworkPolicyIngressRule{rule},
		},
	}
}
