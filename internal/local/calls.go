package local

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

// Every component has the same host here, 127.0.0.1, so only its port tells it from the others. A container has a
// loopback of its own, on which each port that it may call appears under the number that it has on the machine. If the
// app has to rely on the number in croft.yaml, as with a host and no port, the port appears under that number too.
// Inside one app, containers call each other on a network of their own instead: see services.go.

func callOf(part plan.Part) plan.Call { return plan.Call{Component: part.Component, Port: part.Name} }

func (e *expander) declaredPort(call plan.Call) plan.Port {
	port, _ := e.plan.Component(call.Component).Port(call.Port) // the plan has checked the name
	return port
}

func (e *expander) leadsToContainer(call plan.Call) bool {
	w, _ := e.listener(call.Component, e.declaredPort(call))
	return e.hasOwnNetwork(w)
}

func (e *expander) isOwnPort(call plan.Call) bool {
	return call.Component == e.unit.Name && e.workload != nil && e.declaredPort(call).Workload == e.workload.Name
}

// listeningPort returns the number on which the port's own program listens.
func (e *expander) listeningPort(call plan.Call) int {
	if e.leadsToContainer(call) {
		return e.declaredPort(call).Number
	}
	return e.port(call.Component, call.Port)
}

// callingPort returns the number at which this workload reaches a port.
func (e *expander) callingPort(call plan.Call) int {
	switch {
	case e.isOwnPort(call):
		return e.listeningPort(call)
	case e.isOnAppNetwork(call):
		return e.declaredPort(call).Number
	case e.inContainer():
		return e.port(call.Component, call.Port)
	}
	return e.portOnMachine(call)
}

// portOnMachine returns the port of the machine's loopback by which this workload's calls arrive.
func (e *expander) portOnMachine(call plan.Call) int {
	if e.unit.App {
		return e.portForCallers(e.plan.Component(call.Component), e.declaredPort(call))
	}
	return e.port(call.Component, call.Port)
}

// joinAddresses notes in e.addresses which hosts and ports stand alone in a text. Where a container is at either end,
// it also takes the declared number in "((apps.NAME.host)):6379" for the reference that it is in a cluster.
func (e *expander) joinAddresses(parts []plan.Part) (joined []plan.Part) {
	for ; len(parts) > 0; parts = parts[1:] {
		part := parts[0]
		joined = append(joined, part)
		if part.Kind != plan.InsideHost && part.Kind != plan.InsidePort {
			continue
		}
		call, use := callOf(part), e.addresses[callOf(part)]
		port := []plan.Part{
			{Kind: plan.Known, Text: ":"}, {Kind: plan.InsidePort, Component: call.Component, Name: call.Port},
		}
		rest, typedOut := e.cutTypedPort(call, parts[1:])
		switch {
		case part.Kind == plan.InsidePort:
			use.portAlone = true
		case len(parts) > 2 && parts[1].Text == ":" && parts[2] == port[1]:
			joined, parts = append(joined, port...), parts[2:]
		case typedOut:
			joined, parts = append(append(joined, port...), plan.Part{Kind: plan.Typed, Text: rest}), parts[1:]
		default:
			use.hostAlone = true
		}
		e.addresses[call] = use
	}
	return joined
}

// cutTypedPort returns what follows ":NUMBER" if the parts begin with the declared number of a container's call.
func (e *expander) cutTypedPort(call plan.Call, parts []plan.Part) (rest string, found bool) {
	involvesContainer := e.inContainer() || e.leadsToContainer(call)
	leadsToService := e.unit.App && e.declaredPort(call).Workload != ""
	isFollowedByText := len(parts) > 0 && parts[0].Kind == plan.Typed
	if !isFollowedByText || !involvesContainer && !leadsToService {
		return "", false
	}
	rest, found = strings.CutPrefix(parts[0].Text, ":"+strconv.Itoa(e.declaredPort(call).Number))
	return rest, found && strings.IndexAny(rest, "0123456789") != 0
}

// A containerLoopback is being filled with the ports that a container may call.
type containerLoopback struct {
	*expander
	container *podman.Container
	// owners says whose each port there is.
	owners map[socket]string
}

// connect gives a container the ports of other components that it may call. All of the workload's texts must have been
// expanded.
func (e *expander) connect(c *podman.Container) {
	calls := slices.DeleteFunc(slices.Clone(e.unit.Wiring[e.workload.Name].Reaches), func(call plan.Call) bool {
		return call.Component == e.unit.Name || !e.plan.Has(call.Component)
	})
	l := containerLoopback{e, c, e.hostNetworkPorts()}
	for _, port := range c.Ports {
		l.owners[socket{port.Protocol, port.Inside}] = e.name()
	}

	l.forwardSignIn()
	for _, call := range calls {
		number := e.callingPort(call)
		if owner := l.forward(call, number); owner != call.Component {
			e.fail(fmt.Errorf("it calls %s on port %d, which is also the port of %s; give one of them another",
				call.Component, number, owner))
		}
	}
	// Those that cannot do without their declared number have the first pick.
	first := slices.DeleteFunc(slices.Clone(calls), func(call plan.Call) bool { return !e.needsDeclaredPort(call) })
	for _, call := range append(first, slices.DeleteFunc(calls, e.needsDeclaredPort)...) {
		l.forwardDeclared(call)
	}
}

// forward has a number lead to a call's port, unless it is taken. It returns whose the number is then.
func (l containerLoopback) forward(call plan.Call, inside int) (owner string) {
	callee, at := l.plan.Component(call.Component), socket{l.declaredPort(call).Protocol, inside}
	if l.owners[at] != "" {
		return l.owners[at]
	}
	// The database and the ingress believe nothing on the strength of a caller's address.
	mayTrustIngress := callee.App || callee.Route != nil && ingressPorts[callee.Role] == 0
	l.owners[at] = call.Component
	forward := podman.Forward{
		Protocol: at.Protocol, Inside: inside, Outside: l.portOnMachine(call),
		AsCaller: mayTrustIngress && !l.leadsToContainer(call),
	}
	if address, isReal := l.entrance(call); isReal {
		forward = forwardToEntrance(inside, address)
	}
	l.container.Forwards = append(l.container.Forwards, forward)
	return call.Component
}

// forwardDeclared has a call's port appear under its number in croft.yaml too, if the app may rely on that.
func (l containerLoopback) forwardDeclared(call plan.Call) {
	use, referenced := l.addresses[call]
	callee, port := l.plan.Component(call.Component), l.declaredPort(call)
	if !referenced || use.hostAlone || slices.Contains(l.unit.Component.Calls, callee.Name) {
		l.forward(call, port.Number)
	}
	switch owner, names := l.owners[socket{port.Protocol, port.Number}], namesInCluster(callee); {
	case owner == callee.Name:
		if !slices.Contains(l.container.LoopbackNames, names[0]) {
			l.container.LoopbackNames = append(l.container.LoopbackNames, names...)
		}
	case l.needsDeclaredPort(call):
		l.fail(fmt.Errorf("it is given the host of %s and not its port, and here port %d leads to %s; "+
			"give it ((apps.%[1]s.port)) too", callee.Name, port.Number, owner))
	case !referenced:
		l.warn("here port %d leads to %s, so it reaches %s only at %s",
			port.Number, owner, callee.Name, address(l.callingPort(call)))
	}
}

// warnOfHostsAlone is for a process, which has no loopback of its own where a declared port could appear.
func (e *expander) warnOfHostsAlone() {
	for _, call := range e.unit.Wiring[e.workload.Name].Reaches {
		port := e.declaredPort(call)
		switch isService := e.unit.App && port.Workload != ""; {
		case !e.needsDeclaredPort(call):
		case isService && e.callingPort(call) != port.Number:
			e.warn("it is given the host of %s and not its port, which here is not %d; "+
				"give it ((services.%[1]s.port)) too", port.Workload, port.Number)
		case e.leadsToContainer(call):
			e.warn("it is given the host of %s and not its port, which here is not %d; give it ((apps.%[1]s.port)) too",
				call.Component, port.Number)
		}
	}
}

// needsDeclaredPort reports whether the workload is given a port's host, and never a port that goes with that host.
func (e *expander) needsDeclaredPort(call plan.Call) bool {
	for other, use := range e.addresses {
		sameHost := other.Component == call.Component && e.declaredPort(other).Workload == e.declaredPort(call).Workload
		if sameHost && use.portAlone {
			return false
		}
	}
	return e.addresses[call].hostAlone
}

// namesInCluster lists the names under which a component may have been entered in an app's own settings.
func namesInCluster(c *plan.Component) []string {
	service := cmp.Or(c.Service, &plan.Service{Name: c.Name}).Name + "." + c.Namespace
	return []string{service, service + ".svc", service + ".svc.cluster.local"}
}
