package installers

import (
	"regexp"
	"slices"
	"strings"
)

// A distribution is a kind of cluster that comes with some CRDs, or offers them as add-ons.
type distribution struct {
	name string
	// signs are texts, in lower case, that give it away.
	signs []string
	// groups are API groups, separated by spaces.
	groups string
	// viaTraefik is set if those come with its Traefik, which may be turned off.
	viaTraefik bool
}

const (
	traefikGroups = "traefik.io traefik.containo.us hub.traefik.io gateway.networking.k8s.io "
	cloudGroups   = "snapshot.storage.k8s.io gateway.networking.k8s.io autoscaling.k8s.io secrets-store.csi.x-k8s.io "
)

var distributions = []distribution{
	{name: "k3s", signs: []string{"k3s", "k3d"}, groups: traefikGroups, viaTraefik: true},
	{name: "k3s", signs: []string{"k3s", "k3d"}, groups: "helm.cattle.io k3s.cattle.io"},
	{name: "RKE2", signs: []string{"rke2"}, groups: traefikGroups + "helm.cattle.io snapshot.storage.k8s.io"},
	{name: "k0s", signs: []string{"k0s"}, groups: "helm.k0sproject.io autopilot.k0sproject.io"},
	{
		name:   "MicroK8s",
		signs:  []string{"microk8s"},
		groups: traefikGroups + "monitoring.coreos.com cert-manager.io metallb.io",
	},
	{
		name: "OpenShift",
		signs: []string{
			"openshift-install", "namespace: openshift-", "route.openshift.io/", "on openshift", "openshift cluster",
		},
		groups: cloudGroups + "monitoring.coreos.com k8s.cni.cncf.io operators.coreos.com",
	},
	{
		name:   "GKE",
		signs:  []string{"google_container_cluster", "gcloud container", ".gke.io/", " gke "},
		groups: cloudGroups,
	},
	{
		name:   "EKS",
		signs:  []string{"aws_eks_", "eksctl", "eks.amazonaws.com/", " eks "},
		groups: cloudGroups + "elbv2.k8s.aws karpenter.sh",
	},
	{
		name:   "AKS",
		signs:  []string{"azurerm_kubernetes_cluster", "azure.workload.identity/", " aks "},
		groups: cloudGroups + "keda.sh karpenter.sh",
	},
	{name: "DigitalOcean", signs: []string{"digitalocean_kubernetes_", "doctl kubernetes"}, groups: cloudGroups},
}

// traefikOff fits k3s's flag, the list in its settings, and the switches of the tools that install it.
var traefikOff = regexp.MustCompile(
	`(?:disable|no-deploy)(?:-all|[^\n]*(?:\n\s*[-"][^\n]*)*?traefik)|traefik\w*\s*[:=]\s*false`)

// Distribution returns the name of a distribution that may bring an API group, and a file that speaks of it. Both are
// empty if there is none.
func (e *Evidence) Distribution(group string) (name, file string) {
	for _, d := range distributions {
		if !slices.Contains(strings.Fields(d.groups), group) {
			continue
		}
		signs := e.signs()
		i := slices.IndexFunc(d.signs, func(sign string) bool { return signs.files[sign] != "" })
		if i >= 0 && (!d.viaTraefik || !signs.traefikOff) {
			return d.name, signs.files[d.signs[i]]
		}
	}
	return "", ""
}

// signs holds what a checkout shows of its distribution.
type signs struct {
	// files maps a sign to the first file that has it.
	files      map[string]string
	traefikOff bool
}

func (s *scan) findSigns() signs {
	found := signs{files: map[string]string{}}
	for _, name := range s.own {
		text := s.checkout.Head(name, maxRead)
		// The descriptions in a CRD speak of every cloud.
		if strings.Contains(text, "openAPIV3Schema") {
			continue
		}
		text = strings.ToLower(text)
		found.traefikOff = found.traefikOff || containsAny(text, []string{"traefik", "disable-all"}) &&
			traefikOff.MatchString(text)
		for _, d := range distributions {
			for _, sign := range d.signs {
				if found.files[sign] == "" && hasSign(text, sign) {
					found.files[sign] = name
				}
			}
		}
	}
	return found
}

// hasSign passes over the inside of a word, since a key or a hash may have any three letters.
func hasSign(text, sign string) bool {
	isAlphanumeric := func(c byte) bool { return c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c == '+' }
	for {
		before, after, found := strings.Cut(text, sign)
		if !found || before == "" || !isAlphanumeric(sign[0]) || !isAlphanumeric(before[len(before)-1]) {
			return found
		}
		text = after
	}
}
