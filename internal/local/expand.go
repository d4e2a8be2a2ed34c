package local

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// An expander fills in the references of one workload, or of a unit's texts that belong to none. It keeps the first
// error, and returns "" from then on.
type expander struct {
	*machine
	plan     *plan.Plan
	unit     plan.Unit
	workload *plan.Workload
	// addresses records how the texts so far have given the address of each port that they name.
	addresses map[plan.Call]addressUse
	// passages lists where the daemon has to listen for the workload.
	passages []passage
	warnings []string
	// placeWarnings are given only for the first workload that has each place.
	placeWarnings []placeWarning
	err           error
}

// addressUse says which halves of an address a workload is given apart from each other.
type addressUse struct {
	hostAlone, portAlone bool
}

func (m *machine) expander(p *plan.Plan, unit plan.Unit, w *plan.Workload) *expander {
	return &expander{machine: m, plan: p, unit: unit, workload: w, addresses: map[plan.Call]addressUse{}}
}

func (e *expander) name() string { return e.unit.WorkloadName(e.workload.Name) }

func (e *expander) inContainer() bool { return e.workload != nil && isContainer(e.workload) }

func (e *expander) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *expander) warn(format string, args ...any) {
	e.warnings = append(e.warnings, e.name()+": "+fmt.Sprintf(format, args...))
}

func (e *expander) text(t plan.Text) string { return e.quoted(t, 0) }

func (e *expander) texts(ts []plan.Text) []string {
	var out []string
	for _, t := range ts {
		out = append(out, e.text(t))
	}
	return out
}

func (e *expander) quoted(t plan.Text, quoting plan.Quoting) string {
	parts, err := e.plan.ResolveFor(e.unit.Component, e.workload, t)
	e.fail(err)
	var out strings.Builder
	for _, part := range e.joinAddresses(parts) {
		if part.Kind == plan.Typed {
			out.WriteString(part.Text)
			continue
		}
		value, err := e.value(part)
		e.fail(err)
		out.WriteString((quoting | part.Quoting).Quote(value))
	}
	if e.err != nil {
		return ""
	}
	return out.String()
}

func (e *expander) value(part plan.Part) (string, error) {
	switch part.Kind {
	case plan.Typed, plan.Known:
		return part.Text, nil
	case plan.SecretValue:
		return e.secrets[part.Secret.Name], nil
	case plan.Domain:
		return string(e.plan.Site.Domain), nil
	case plan.InternalLabel:
		return string(e.plan.Site.Internal), nil
	case plan.InsideHost:
		if call := callOf(part); e.isOnAppNetwork(call) {
			return hostnames(e.unit.Component, e.declaredPort(call).Workload)[0], nil
		}
		if e.inContainer() {
			return e.callingHost().String(), nil
		}
		return e.hostOnMachine(callOf(part)), nil
	case plan.BindHost:
		if e.inContainer() {
			return "0.0.0.0", nil
		}
		return e.hostOnMachine(callOf(part)), nil
	case plan.IngressSources:
		// A container's calls reach an app from other addresses: see podman.CallerAddress.
		return loopback + "/32", nil
	case plan.PortNumber:
		return strconv.Itoa(e.listeningPort(callOf(part))), nil
	case plan.InsidePort:
		return strconv.Itoa(e.callingPort(callOf(part))), nil
	case plan.OutsidePort:
		if e.port(part.Component, part.Name) == httpsPort {
			return "", nil
		}
		return ":" + strconv.Itoa(e.port(part.Component, part.Name)), nil
	case plan.VolumePath:
		if e.inContainer() {
			mount, _ := e.workload.Mount(part.Name) // the plan has resolved the reference
			return mount.Path, nil
		}
		return e.volumePath(part.Name)
	case plan.FilePath:
		if e.inContainer() {
			return plan.ContainerPath(part.Name), nil
		}
		return e.state.path(configDir, e.name(), part.Name), nil
	case plan.SocketFolder:
		return e.account.give(e.state.sockets(), e.name())
	case plan.BackupsURL:
		return "http://" + address(e.ports[proxyKey]) + backupsPath, nil
	case plan.StateURL:
		return "http://" + address(e.ports[proxyKey]) + readinessPath + part.Component, nil
	case plan.MetricsURL:
		return "http://" + address(e.ports[proxyKey]) + metricsPath, nil
	case plan.AlertsURL:
		return "http://" + address(e.ports[proxyKey]) + "/alerts", nil
	case plan.CertificatePath:
		return e.state.path(configDir, e.name(), certificateFile), nil
	case plan.KeyPath:
		return e.state.path(configDir, e.name(), keyFile), nil
	case plan.ACMEFolder:
		return e.account.give(e.state.path(tlsDir), e.name())
	default:
		return "", fmt.Errorf("croft up has no value for a reference of kind %d", part.Kind)
	}
}

// variables returns the workload's own variables, and those defaults that it does not set, as NAME=VALUE.
func (e *expander) variables(defaults map[string]string) []string {
	env := maps.Clone(defaults)
	for name, value := range e.workload.Env {
		env[name] = e.text(value)
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs
}

func (e *expander) content(file plan.File) []byte {
	return append([]byte(e.quoted(file.Content, file.Quoting)), file.Binary...)
}
