package app

import (
	"fmt"
	"maps"
	"slices"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// A warner reports what an app asks for that is less safe or less useful than it looks.
type warner struct {
	graph  *plan.Graph
	name   string
	report plan.Report
}

func warn(s *spec.Spec, g *plan.Graph, name string, report plan.Report) {
	w, app := warner{g, name, report}, s.Apps[name]
	for at, text := range app.Texts() {
		w.ofSecretArgument(at, text)
		w.ofUndeclaredPort(at, text)
	}
	for m := range app.Members() {
		w.ofFloatingTag(m)
		w.ofTooManyCores(m)
		w.ofLongVariables(m)
		w.ofComposeHabits(s, m)
		w.ofLiveDatabase(app, m)
	}
	w.ofVolumesSharedByAccident(app)
	w.ofBackedUpFolders(s, app)
}

// warn starts the message with the path, which counts from the app's keys.
func (w warner) warn(at spec.Path, format string, args ...any) {
	w.report(spec.Path{"apps", w.name}, fmt.Sprintf("apps.%s.%s ", w.name, at)+fmt.Sprintf(format, args...))
}

func (w warner) ofSecretArgument(at spec.Path, text plan.Text) {
	_, inside := at.CutMember()
	isArgument := slices.Contains([]string{"command", "args", "init", "local", "backup"}, inside[0])
	if isArgument && holdsSecret(w.graph, w.name, text) {
		w.warn(at, "puts a secret in an argument list, "+
			"where ps shows it to everyone on the machine; pass it in env or a file")
	}
}

func (w warner) ofUndeclaredPort(at spec.Path, text plan.Text) {
	parts, _ := w.graph.Resolve(w.name, text) // CheckTexts reports a mistake
	for i, host := range parts {
		number, found := plan.TypedPort(parts[i:])
		if !found {
			continue
		}
		callee := w.graph.Component(host.Component)
		port, _ := callee.Port(host.Name)
		isServicePort := callee.Service != nil && number == callee.Service.Port
		if callee.App && number != port.Number && !isServicePort {
			w.warn(at, "calls port %d of %s, which is blocked, since %[2]s does not declare it; add it to its ports",
				number, callee.WorkloadName(port.Workload))
		}
	}
}

func (w warner) ofFloatingTag(m spec.Member) {
	image := imagename.Split(m.Image)
	if image.Tag != "" && image.Digest == "" && !image.HasVersion() {
		w.warn(append(m.At, "image"), "has the tag %q, which names no version and moves to each new one; "+
			"name an exact version or a digest", image.Tag)
	}
}

func (w warner) ofTooManyCores(m spec.Member) {
	if warning := m.Resources.Doubt(); warning != "" {
		w.warn(append(m.At, "resources", "cpu"), "%s", warning)
	}
}

// maxVariable is Linux's limit on a variable with its name, the equals sign and the NUL at its end.
const maxVariable = 128 << 10

func (w warner) ofLongVariables(m spec.Member) {
	for _, name := range slices.Sorted(maps.Keys(m.Env)) {
		if size := len(name) + len(m.Env[name]) + 2; size > maxVariable {
			w.warn(append(m.At, "env", name),
				"has %d bytes, and Linux starts no program with a variable over 128 KiB; put the value in files", size)
		}
	}
}

// ofVolumesSharedByAccident finds two programs that each call their data by the same name, as in "data".
func (w warner) ofVolumesSharedByAccident(app spec.App) {
	firstWriters := map[string]spec.Member{}
	for m := range app.Members() {
		for _, name := range slices.Sorted(maps.Keys(m.Volumes)) {
			volume := m.Volumes[name]
			if volume.ReadOnly || volume.Host != "" || volume.Folder != "" || m.Job != nil {
				continue
			}
			first, seen := firstWriters[name]
			if !seen {
				firstWriters[name] = m
				continue
			}
			isOtherProgram := imagename.Split(first.Image).Repository != imagename.Split(m.Image).Repository
			if isOtherProgram && volume.Path != first.Volumes[name].Path {
				w.warn(append(m.At, "volumes", name), "is the same folder as %s, which another program writes to; "+
					"unless they are to share it, give one another name", append(first.At, "volumes", name))
			}
		}
	}
}
