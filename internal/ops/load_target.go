package ops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/suggest"
)

// A loadTarget is the app that a load is for, and the container that it names, if any. The app's own container goes by
// the app's name.
type loadTarget struct {
	app       *plan.Component
	container string
}

func findLoadTarget(g *plan.Graph, name string) (loadTarget, error) {
	app, container, _ := strings.Cut(name, ".")
	var apps []string
	for _, c := range g.Components() {
		if c.App && c.Name == app {
			return loadTarget{c, container}, nil
		} else if c.App {
			apps = append(apps, c.Name)
		}
	}
	return loadTarget{}, fmt.Errorf("this platform runs no app %q%s; put it in croft.yaml, and apply that first",
		app, suggest.Hint(app, apps))
}

// workload is the name that the plan has for the container.
func (t loadTarget) workload() string {
	if _, isService := t.app.Dumper(t.container); t.container == t.app.Name && !isService {
		return ""
	}
	return t.container
}

// dumpPart returns the app's database, or else what the container's load command replaces.
func (t loadTarget) dumpPart() (backup.Part, error) {
	if t.container == "" && t.app.Database != nil {
		return backup.Part{Component: t.app.Name}, nil
	}
	if _, loads := t.app.Dumper(t.workload()); loads {
		return backup.Part{Component: t.app.Name, Dump: true, Workload: t.workload()}, nil
	}
	var others []string
	if t.app.Database != nil {
		others = append(others, t.app.Name)
	}
	for _, dumper := range t.app.Dumpers() {
		others = append(others, t.app.Name+"."+cmp.Or(dumper.Workload, t.app.Name))
	}
	lack := t.app.Name + " has neither a database nor a backup.load command"
	if t.container != "" {
		lack = fmt.Sprintf("%s has no service %q with a backup.load command", t.app.Name, t.container)
	}
	if others == nil {
		return backup.Part{}, fmt.Errorf("%s; add one in croft.yaml, or load a folder into a volume", lack)
	}
	return backup.Part{}, fmt.Errorf("%s; a dump can go to %s", lack, prose.Alternatives(others))
}

// volumeParts returns a volume for each of some folders. If a service is named for no dump, only its own are a choice.
func (t loadTarget) volumeParts(names []string, folders int, hasDump bool) (parts []backup.Part, err error) {
	isNarrowed := t.container != "" && !hasDump
	var choices []string
	for _, volume := range t.app.Volumes {
		if backup.CheckLoadable(volume) == nil && (!isNarrowed || slices.Contains(volume.Writers, t.workload())) {
			choices = append(choices, volume.Name)
		}
	}
	whose := t.app.Name
	if isNarrowed {
		whose += "." + prose.OneLine(t.container)
	}
	if len(names) == 0 && folders == 1 && len(choices) == 1 {
		names = choices
	}
	for i, name := range names {
		volume, _ := t.app.Volume(name)
		switch err := backup.CheckLoadable(volume); {
		case err != nil:
			return nil, fmt.Errorf("the volume %s of %s %w", name, t.app.Name, err)
		case !slices.Contains(choices, name):
			return nil, fmt.Errorf("%s has no volume %q; it has %s", whose, name, cmp.Or(prose.List(choices), "none"))
		case slices.Contains(names[:i], name):
			return nil, UsageError(fmt.Sprintf("the volume %s is named twice, and can take only one folder", name))
		}
		parts = append(parts, backup.Part{Component: t.app.Name, Volume: name})
	}
	switch {
	case len(parts) == folders:
		return parts, nil
	case choices == nil:
		return nil, fmt.Errorf("%s has no volume of its own that keeps files; add one in croft.yaml", whose)
	}
	return nil, UsageError(fmt.Sprintf("give one --volume NAME for each folder, in the same order; %s has %s",
		whose, prose.List(choices)))
}
