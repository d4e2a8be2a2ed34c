package tree

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

const (
	// nodeIP is the environment variable in which a pod on its node's network gets the mesh address.
	nodeIP = "CROFT_NODE_IP"
	// loopback is the address of the [plan.Loopback] network.
	loopback = "127.0.0.1"
)

// expand fills in a unit's text, leaving marks. quoting applies to what references stand for.
func (r *renderer) expand(unit plan.Unit, reader *plan.Workload, text plan.Text, quoting plan.Quoting) string {
	return markCharacters(r.expandWith(unit, reader, text, func(part plan.Part) string {
		if part.Kind == plan.SecretValue {
			return mark{secretMark, part.Secret.Name, quoting | part.Quoting}.String()
		}
		// No value has both a mark and anything to quote.
		value := r.value(unit, reader, part)
		if strings.Contains(value, "\x00") {
			return value
		}
		return quoting.Quote(value)
	}))
}

// expandObject fills in an object's JSON. The object is in the clear, so a secret in it has to be substituted.
func (r *renderer) expandObject(unit plan.Unit, text plan.Text) string {
	return r.expandWith(unit, nil, text, func(part plan.Part) string {
		if part.Kind != plan.SecretValue {
			return plan.YAMLString.Quote(r.value(unit, nil, part))
		}
		if part.Secret.Recipe != plan.Token {
			r.fail(fmt.Errorf("%s: the secret %s cannot be substituted into an object safely",
				unit.Name, part.Secret.Name))
		}
		name := variableName(part.Secret.Name)
		r.variables[name] = variable{source: plan.Ref("secret", part.Secret.Name)}
		return plan.YAMLString.Quote(mark{kind: variableMark, name: name}.String())
	})
}

func (r *renderer) expandWith(
	unit plan.Unit, reader *plan.Workload, text plan.Text, value func(plan.Part) string,
) string {
	parts, err := r.Plan.ResolveFor(unit.Component, reader, text)
	r.fail(err)
	var out strings.Builder
	for _, part := range parts {
		if part.Kind == plan.Typed {
			out.WriteString(part.Text)
		} else {
			out.WriteString(value(part))
		}
	}
	return out.String()
}

func (r *renderer) value(unit plan.Unit, reader *plan.Workload, part plan.Part) string {
	use := func(words ...string) string { return mark{kind: variableMark, name: variableName(words...)}.String() }
	c := cmp.Or(r.Plan.Component(part.Component), unit.Component)
	port, _ := c.Port(part.Name)
	switch part.Kind {
	case plan.Known:
		return part.Text
	case plan.Domain:
		return use(kube.DomainVariable)
	case plan.InternalLabel:
		return use(kube.InternalVariable)
	case plan.MeshAddress:
		return use("mesh_ip", c.Node)
	case plan.NodeAddress:
		return use("mesh_ip", part.Name)
	case plan.MeshRecordType:
		return use("mesh_type", c.Node)
	case plan.IngressSources:
		if reader != nil && reader.HostNetwork {
			return meshAddress(r.Plan.Site.IngressNode().Name) + "/32" // no pod network lies between the two
		}
		// From its own node, the ingress is seen as the second address of the subnet. No pod holds either.
		return strings.Join(kube.PodSubnets(31), part.Text)
	case plan.OutsidePort:
		return strings.TrimSuffix(":"+strconv.Itoa(port.Number), ":443")
	case plan.PortNumber:
		return strconv.Itoa(port.Number)
	case plan.InsidePort:
		return strconv.Itoa(kube.Service(c, port).Port)
	case plan.InsideHost:
		if port.Network == plan.Loopback {
			return loopback
		}
		if !hasService(c) {
			return use(string(port.Network)+"_host", c.Node)
		}
		return kube.Service(c, port).Name + "." + c.Namespace + ".svc.cluster.local"
	case plan.BindHost:
		return map[plan.Network]string{
			"": "0.0.0.0", plan.Public: use("public_host", c.Node), plan.Loopback: loopback,
			// Go takes brackets around either kind of address.
			plan.Mesh: "[" + mark{kind: podMark, name: nodeIP}.String() + "]",
		}[port.Network]
	case plan.VolumePath:
		return mountPath(unit, reader, part.Name)
	case plan.FilePath:
		if reader == nil {
			r.fail(fmt.Errorf("%s: ((files.%s)) has no place in a cluster, "+
				"where the app's chart or manifests make its pods", unit.Name, part.Name))
			return ""
		}
		return plan.ContainerPath(part.Name)
	default:
		r.fail(fmt.Errorf("%s: a cluster has no value for a reference of kind %d", unit.Name, part.Kind))
		return ""
	}
}

// mountPath returns where a workload mounts a volume or, with no workload, where the unit's package does.
func mountPath(unit plan.Unit, w *plan.Workload, volume string) string {
	var mounts []plan.Mount
	switch {
	case w != nil:
		mounts = w.Mounts
	case unit.Package != nil:
		mounts = unit.Package.Mounts
	}
	if i := slices.IndexFunc(mounts, func(m plan.Mount) bool { return m.Volume == volume }); i >= 0 {
		return mounts[i].Path
	}
	return ""
}

// hasService is false for a component that is reached at its one node's own address.
func hasService(c *plan.Component) bool {
	return !c.OnHost() || c.EveryNode
}
