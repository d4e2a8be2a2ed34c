package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

var hostPortConflict = &Rule{
	Name:    "host-port-conflict",
	Summary: "Two pods want the same port on a node that both must use.",
	Doc: `A hostPort takes that port on the node, and so does every containerPort of a pod on the host network. The
second pod that wants it stays Pending. The scheduler goes by what is declared: two programs that bind different
addresses still clash, unless their ports have different values of hostIP.

It is an error if port, protocol and address overlap, and either both pods are pinned to one node or a DaemonSet runs on
every node that the other may use. The same goes for several replicas pinned to one node. It is a warning if a pinned
Deployment surges, since its new pod then waits for the old one's port. The values of well-known charts are read too.`,
	Run: runHostPortConflict,
}

func runHostPortConflict(p *Pass) {
	type slot struct {
		target, protocol string
		port             int
		// node is empty for the DaemonSets that are not pinned.
		node string
	}
	var wanted []podEnd
	holders := map[slot][]podEnd{}
	for _, s := range p.network().pods {
		longRunning := slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Pod"}, s.kind)
		if s.replicas == 0 || !longRunning {
			continue
		}
		first := true
		for _, port := range s.ports {
			if port.hostPort == 0 {
				continue
			}
			if !s.nodes.known() || !fluxbuild.Known(port.protocol+port.hostIP) {
				p.Skip(s.by.String(), "it takes a port on a node, and its nodes or its address are not known")
				continue
			}
			if first {
				p.checkOwnHostPort(s, port)
			}
			wanted, first = append(wanted, podEnd{s, port}), false
			if node := s.nodes.node(); node != "" || s.kind == "DaemonSet" {
				key := slot{s.target, port.protocol, port.hostPort, node}
				holders[key] = append(holders[key], podEnd{s, port})
			}
		}
	}
	type clash struct {
		a, b     *podSet
		port     int
		protocol string
	}
	reported := map[clash]bool{}
	for _, w := range wanted {
		key := slot{w.pods.target, w.port.protocol, w.port.hostPort, ""}
		rivals := holders[key]
		key.node = w.pods.nodes.node()
		if key.node != "" {
			rivals = slices.Concat(rivals, holders[key])
		}
		for _, rival := range rivals {
			sameAddress := addressesOverlap(w.port.hostIP, rival.port.hostIP)
			if rival.pods == w.pods || !sameAddress || !mustMeet(w.pods, rival.pods) {
				continue
			}
			if !reported[clash{rival.pods, w.pods, key.port, key.protocol}] {
				reported[clash{w.pods, rival.pods, key.port, key.protocol}] = true
				p.reportHostPort(w, rival)
			}
			break
		}
	}
}

// reportHostPort reports at the first port, unless that is a chart's default, which has only its release's name to
// show.
func (p *Pass) reportHostPort(a, b podEnd) {
	where := "on every node that it can use"
	if node := a.pods.nodes.node(); node != "" {
		where = "on the node " + node
	} else if a.pods.kind == "DaemonSet" {
		where = "on the same nodes"
	}
	at := a.port.at
	if at.Key() == "name" {
		at = b.port.at
	}
	p.Report(Error, at, "Move one of them to another port, give each its own hostIP, or keep them on different nodes.",
		"%s wants port %d/%s, which %s takes %s", a.pods.by.ID, a.port.hostPort, a.port.protocol, b.pods.by.ID, where)
}

func (p *Pass) checkOwnHostPort(s *podSet, port podPort) {
	switch node := s.nodes.node(); {
	case node == "" || s.kind == "DaemonSet":
	case s.replicas > 1:
		p.Report(Error, port.at, "Run one replica, or let them use more nodes.",
			"the %d replicas of %s all want port %d/%s on the node %s",
			s.replicas, s.by.ID, port.hostPort, port.protocol, node)
	case s.overlapsOnUpdate():
		p.Report(Warning, port.at, s.strategy.remedy,
			"an update of %s hangs: its new pod wants port %d/%s on the node %s, which the old one keeps until then",
			s.by.ID, port.hostPort, port.protocol, node)
	}
}

func addressesOverlap(a, b string) bool {
	const everywhere = "0.0.0.0"
	a, b = cmp.Or(a, everywhere), cmp.Or(b, everywhere)
	return a == b || a == everywhere || b == everywhere
}

// mustMeet reports whether some pods cannot avoid the nodes of a rival.
func mustMeet(s, rival *podSet) bool {
	if node := s.nodes.node(); node != "" && node == rival.nodes.node() {
		return true
	}
	if rival.kind != "DaemonSet" || !s.nodes.within(rival.nodes) {
		return false
	}
	// Pods that tolerate more than a DaemonSet does may have a node to themselves.
	return rival.nodes.tolerates(s.nodes) || s.kind == "DaemonSet" && s.nodes.anywhere()
}

var rwoRollingUpdate = &Rule{
	Name:    "rwo-rolling-update",
	Summary: "A Deployment starts its new pod before it stops the old one, and both want a ReadWriteOnce volume.",
	Doc: `A rolling update keeps the old pod until the new one is ready. If the new one lands on another node, it cannot
attach the volume, and the update hangs. With ReadWriteOncePod it hangs on any node.

It is a warning for a Deployment that surges and lets no pod be unavailable, which is the default up to three replicas.
It is a note if the pods are bound to one node or the storage is not attached to one: the update then goes through, but
two pods write to the volume meanwhile. The values of well-known charts are read too. Use the Recreate strategy.`,
	Run: runRWORollingUpdate,
}

func runRWORollingUpdate(p *Pass) {
	for _, r := range p.releases() {
		if chartPods[r.chart] != nil && !r.podsKnowable() {
			p.Skip(r.String(),
				"its ports and volumes are not known, "+
					"since some of its values cannot be read or a post-renderer changes them")
		}
	}
	for _, s := range p.network().pods {
		if !s.overlapsOnUpdate() {
			continue
		}
		var shared []claimedVolume
		for _, volume := range s.volumes {
			volume = p.resolveClaim(s, volume)
			if len(volume.modes) != 1 {
				continue
			}
			mode := volume.modes[0]
			if !strings.HasPrefix(mode, "ReadWriteOnce") || !fluxbuild.Known(mode) {
				continue
			}
			mayStayOnOneNode := !s.nodes.known() || s.nodes.node() != "" || keepsTogether(s)
			if mode == "ReadWriteOnce" && (mayStayOnOneNode || p.needsNoAttaching(s.target, volume.class)) {
				shared = append(shared, volume)
				continue
			}
			p.Report(Warning, volume.at, s.strategy.remedy,
				"an update of %s can hang: its new pod starts while the old one holds %s", s.by.ID, volume)
			shared = nil
			break
		}
		if len(shared) > 0 {
			p.Report(Note, shared[0].at, s.strategy.remedy,
				"during an update of %s, two pods use %s at once", s.by.ID, shared[0])
		}
	}
}

func (v claimedVolume) String() string {
	if v.name == "" {
		return "its " + v.modes[0] + " volume"
	}
	return fmt.Sprintf("the %s claim %s", v.modes[0], v.name)
}

// resolveClaim fills in a volume from the claim that it names.
func (p *Pass) resolveClaim(s *podSet, volume claimedVolume) claimedVolume {
	if volume.name == "" {
		return volume
	}
	id := fluxbuild.ID{Target: s.target, Type: "PersistentVolumeClaim", Namespace: s.namespace, Name: volume.name}
	claim := p.Find(id)
	if claim == nil {
		p.Skip(id.String(), "a Deployment with rolling updates mounts it, and its access modes are not in git")
		return claimedVolume{}
	}
	volume.modes = scalarsOf(claim.Get("spec", "accessModes"))
	volume.class = claim.Get("spec", "storageClassName").Text()
	volumeID := fluxbuild.ID{Target: s.target, Type: "PersistentVolume", Name: claim.Get("spec", "volumeName").Text()}
	if bound := p.Find(volumeID); bound != nil {
		volume.class = strings.Join(append(bound.Spec().Keys(), bound.Get("spec", "csi", "driver").Text()), " ")
	}
	return volume
}

// keepsTogether reports whether the pods must run beside some others, which is the usual way to keep them on one node.
func keepsTogether(s *podSet) bool {
	found := false
	visitValues(s.by.Spec(), func(v fluxbuild.Value) bool {
		found = found || v.Key() == "podAffinity" && v.Get("requiredDuringSchedulingIgnoredDuringExecution").Exists()
		return !found
	})
	return found
}

// unattachedStorage lists parts of the names of classes, provisioners and volume sources that either tie a volume to a
// node, so that a new pod follows it there, or can be mounted from anywhere.
var unattachedStorage = []string{
	"local", "hostpath", "no-provisioner", "topolvm", "openebs-zfs", "zfs.csi.openebs.io",
	"nfs", "smb", "cephfs", "efs.csi", "azurefile",
}

// needsNoAttaching reports whether a storage class lets two pods have a volume. The empty name is the default class.
func (p *Pass) needsNoAttaching(target, class string) bool {
	for _, o := range p.OfType("StorageClass.storage.k8s.io") {
		isDefault := o.Annotation("storageclass.kubernetes.io/is-default-class").True()
		chosen := o.Name == class || class == "" && isDefault
		if o.Target == target && chosen {
			class = o.Name + " " + o.Get("provisioner").Text()
			break
		}
	}
	return !fluxbuild.Known(class) || containsAnyOf(strings.ToLower(class), unattachedStorage)
}
