package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

var hostPortConflict = &check.Rule{
	Name:    "host-port-conflict",
	Summary: "Two pods want the same port on a node that both must use.",
	Doc: `A hostPort takes that port on the node, and so does every containerPort of a pod on the host network. The
second pod that wants it stays Pending. The scheduler goes by what is declared: two programs that bind different
addresses still clash, unless their ports have different values of hostIP.

It is an error if port, protocol and address overlap, and either both pods are pinned to one node or a DaemonSet runs on
every node that the other may use. The same goes for several replicas pinned to one node. It is a warning if a pinned
Deployment surges, since its new pod then waits for the old one's port. The values of well-known charts are read too.` +
		check.DoubtDoc,
	Run:      runHostPortConflict,
	InCharts: check.WholeChart,
}

func runHostPortConflict(p *check.Pass) {
	type slot struct {
		target, protocol string
		port             int
		// node is empty for the DaemonSets that are not pinned.
		node string
	}
	var wanted []model.PodEnd
	holders := map[slot][]model.PodEnd{}
	for _, s := range p.Network().Pods {
		longRunning := slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Pod"}, s.Kind)
		if s.Replicas == 0 || !longRunning {
			continue
		}
		first := true
		for _, port := range s.Ports {
			if port.HostPort == 0 {
				continue
			}
			if !s.Nodes.Known() || !fluxbuild.Known(port.Protocol+port.HostIP) {
				p.Skip(s.By.String(), "it takes a port on a node, and its nodes or its address are not known")
				continue
			}
			if first {
				checkOwnHostPort(p, s, port)
			}
			wanted, first = append(wanted, model.PodEnd{Pods: s, Port: port}), false
			if node := s.Nodes.Node(); node != "" || s.Kind == "DaemonSet" {
				key := slot{s.Target, port.Protocol, port.HostPort, node}
				holders[key] = append(holders[key], model.PodEnd{Pods: s, Port: port})
			}
		}
	}
	type clash struct {
		a, b     *model.PodSet
		port     int
		protocol string
	}
	reported := map[clash]bool{}
	for _, w := range wanted {
		key := slot{w.Pods.Target, w.Port.Protocol, w.Port.HostPort, ""}
		rivals := holders[key]
		key.node = w.Pods.Nodes.Node()
		if key.node != "" {
			rivals = slices.Concat(rivals, holders[key])
		}
		for _, rival := range rivals {
			sameAddress := addressesOverlap(w.Port.HostIP, rival.Port.HostIP)
			if rival.Pods == w.Pods || !sameAddress || !mustMeet(w.Pods, rival.Pods) {
				continue
			}
			if !reported[clash{rival.Pods, w.Pods, key.port, key.protocol}] {
				reported[clash{w.Pods, rival.Pods, key.port, key.protocol}] = true
				reportHostPort(p, w, rival)
			}
			break
		}
	}
}

// reportHostPort reports at the first port, unless that is a chart's default, which has only its release's name to
// show.
func reportHostPort(p *check.Pass, a, b model.PodEnd) {
	where := "on every node that it can use"
	if node := a.Pods.Nodes.Node(); node != "" {
		where = "on the node " + node
	} else if a.Pods.Kind == "DaemonSet" {
		where = "on the same nodes"
	}
	at := a.Port.At
	if at.Key() == "name" || at.ChartsOwn() && !b.Port.At.ChartsOwn() {
		at = b.Port.At
	}
	// A pod with a nodeName gets onto a node whose taints keep others off.
	skipsScheduler := a.Pods.By.Get("spec", "template", "spec", "nodeName").Exists() && b.Pods.Nodes.Node() == ""
	doubt := cmp.Or(model.Dormant(a.Pods.By), model.Dormant(b.Pods.By),
		p.UnseenPlacement(a.Pods), p.UnseenPlacement(b.Pods),
		fluxbuild.Unless("that node has a taint").If(skipsScheduler && !b.Pods.Nodes.ToleratesAll()))
	p.ReportUnless(doubt, nil, at,
		"Move one of them to another port, give each its own hostIP, or keep them on different nodes.",
		"%s wants port %d/%s, which %s takes %s", a.Pods.By.ID, a.Port.HostPort, a.Port.Protocol, b.Pods.By.ID, where)
}

func checkOwnHostPort(p *check.Pass, s *model.PodSet, port model.PodPort) {
	switch node := s.Nodes.Node(); {
	case node == "" || s.Kind == "DaemonSet":
	case s.Replicas > 1:
		p.ReportUnless(model.Dormant(s.By), nil, port.At, "Run one replica, or let them use more nodes.",
			"the %d replicas of %s all want port %d/%s on the node %s",
			s.Replicas, s.By.ID, port.HostPort, port.Protocol, node)
	case s.OverlapsOnUpdate():
		p.Report(check.Warning, port.At, s.Strategy.Remedy,
			"an update of %s hangs: its new pod wants port %d/%s on the node %s, which the old one keeps until then",
			s.By.ID, port.HostPort, port.Protocol, node)
	}
}

func addressesOverlap(a, b string) bool {
	const everywhere = "0.0.0.0"
	a, b = cmp.Or(a, everywhere), cmp.Or(b, everywhere)
	return a == b || a == everywhere || b == everywhere
}

// mustMeet reports whether some pods cannot avoid the nodes of a rival.
func mustMeet(s, rival *model.PodSet) bool {
	if node := s.Nodes.Node(); node != "" && node == rival.Nodes.Node() {
		return true
	}
	if rival.Kind != "DaemonSet" || !s.Nodes.Within(rival.Nodes) {
		return false
	}
	// Pods that tolerate more than a DaemonSet does may have a node to themselves.
	return rival.Nodes.Tolerates(s.Nodes) || s.Kind == "DaemonSet" && s.Nodes.Anywhere()
}

var rwoRollingUpdate = &check.Rule{
	Name:    "rwo-rolling-update",
	Summary: "A Deployment starts its new pod before it stops the old one, and both want a ReadWriteOnce volume.",
	Doc: `A rolling update keeps the old pod until the new one is ready. If the new one lands on another node, it cannot
attach the volume, and the update hangs. With ReadWriteOncePod it hangs on any node.

It is a warning for a Deployment that surges and lets no pod be unavailable, which is the default up to three replicas.
It is a note if the pods are bound to one node or the storage is not attached to one: the update then goes through, but
two pods write to the volume meanwhile. The values of well-known charts are read too. Use the Recreate strategy.`,
	Run:      runRWORollingUpdate,
	InCharts: check.WholeChart,
}

func runRWORollingUpdate(p *check.Pass) {
	for _, r := range p.Releases() {
		if model.ChartPods[r.Chart] != nil && !r.Rendered() && !r.PodsKnowable() {
			p.Skip(r.String(),
				"its ports and volumes are not known, "+
					"since some of its values cannot be read or a post-renderer changes them")
		}
	}
	for _, s := range p.Network().Pods {
		if !s.OverlapsOnUpdate() {
			continue
		}
		var shared []model.ClaimedVolume
		for _, volume := range s.Volumes {
			volume = resolveClaim(p, s, volume)
			if len(volume.Modes) != 1 {
				continue
			}
			mode := volume.Modes[0]
			if !strings.HasPrefix(mode, "ReadWriteOnce") || !fluxbuild.Known(mode) {
				continue
			}
			mayStayOnOneNode := !s.Nodes.Known() || s.Nodes.Node() != "" || keepsTogether(s)
			if mode == "ReadWriteOnce" && (mayStayOnOneNode || needsNoAttaching(p, s.Target, volume.Class)) {
				shared = append(shared, volume)
				continue
			}
			p.Report(check.Warning, volume.At, s.Strategy.Remedy,
				"an update of %s can hang: its new pod starts while the old one holds %s", s.By.ID, volume)
			shared = nil
			break
		}
		if len(shared) > 0 {
			p.Report(check.Note, shared[0].At, s.Strategy.Remedy,
				"during an update of %s, two pods use %s at once", s.By.ID, shared[0])
		}
	}
}

// resolveClaim fills in a volume from the claim that it names.
func resolveClaim(p *check.Pass, s *model.PodSet, volume model.ClaimedVolume) model.ClaimedVolume {
	if volume.Name == "" {
		return volume
	}
	id := fluxbuild.ID{Target: s.Target, Type: "PersistentVolumeClaim", Namespace: s.Namespace, Name: volume.Name}
	claim := p.Find(id)
	if claim == nil {
		p.Skip(id.String(), "a Deployment with rolling updates mounts it, and its access modes are not in git")
		return model.ClaimedVolume{}
	}
	volume.Modes = model.ScalarsOf(claim.Get("spec", "accessModes"))
	volume.Class = claim.Get("spec", "storageClassName").Text()
	var sources []string
	for _, o := range p.OfType("PersistentVolume") {
		if o.Target == claim.Target && mayBind(claim, o) {
			sources = append(sources, o.Spec().Keys()...)
			sources = append(sources, o.Get("spec", "csi", "driver").Text())
		}
	}
	if len(sources) > 0 {
		volume.Class = strings.Join(sources, " ")
	}
	return volume
}

// mayBind reports whether a claim may get a PersistentVolume: one names the other, or else they are of one class.
func mayBind(claim, volume *fluxbuild.Object) bool {
	if name := claim.Get("spec", "volumeName").Text(); name != "" {
		return name == volume.Name
	}
	if ref := volume.Get("spec", "claimRef"); ref.Exists() {
		return ref.Get("name").Text() == claim.Name && ref.Get("namespace").Text() == claim.Namespace
	}
	// A claim that leaves its class out gets the default one, unlike a claim that asks for the empty class.
	class := claim.Get("spec", "storageClassName")
	return class.Exists() && class.Text() == volume.Get("spec", "storageClassName").Text()
}

// keepsTogether reports whether the pods must run beside some others, which is the usual way to keep them on one node.
func keepsTogether(s *model.PodSet) bool {
	found := false
	charts.VisitValues(s.By.Spec(), func(v fluxbuild.Value) bool {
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
func needsNoAttaching(p *check.Pass, target, class string) bool {
	for _, o := range p.OfType("StorageClass.storage.k8s.io") {
		isDefault := o.Annotation("storageclass.kubernetes.io/is-default-class").True()
		chosen := o.Name == class || class == "" && isDefault
		if o.Target == target && chosen {
			class = o.Name + " " + o.Get("provisioner").Text()
			break
		}
	}
	return !fluxbuild.Known(class) || charts.ContainsAnyOf(strings.ToLower(class), unattachedStorage)
}
