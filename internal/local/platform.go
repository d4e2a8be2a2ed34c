package local

import (
	"fmt"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/suggest"
)

// A Platform is what to run.
type Platform struct {
	plan.Platform
	Choice Choice
	// Dir is the absolute path of the folder with croft.yaml.
	Dir string
	// Croft is how messages spell the croft command, so that it works on this platform.
	Croft string
	// Config is what a server is made from, and Duties are its own jobs. A rehearsal has neither.
	Config Config
	Duties []Duty
}

// A Choice is what the command line of an up added to croft.yaml. The state remembers it, so that other commands work
// on the same apps.
type Choice struct {
	// Images says that the definitions were made to run images, whatever croft.yaml says.
	Images bool `json:"images,omitempty"`
	// Apps, if set, are the only apps to run, with those that they call.
	Apps []string `json:"apps,omitempty"`
}

// Plan returns the plan of the chosen apps. It fails if the plan asks for something that this target cannot do.
func (platform Platform) Plan() (*plan.Plan, error) {
	p, err := platform.Platform.Plan(plan.Local)
	if err != nil {
		return nil, err
	}
	if len(platform.Choice.Apps) > 0 {
		unchosen, err := appsNotNeeded(p, platform.Choice.Apps)
		if err != nil {
			return nil, err
		}
		if p, err = platform.Platform.Plan(plan.Local, unchosen...); err != nil {
			return nil, err
		}
	}
	for _, unit := range p.Units {
		if fields := unsupported(unit); len(fields) > 0 {
			return nil, fmt.Errorf("%s: croft up cannot honour %s", unit.Name, prose.List(fields))
		}
	}
	return p, nil
}

// appsNotNeeded lists the apps that are not chosen, and that no chosen app calls, even through another.
func appsNotNeeded(p *plan.Plan, chosen []string) ([]string, error) {
	var apps []string
	for _, c := range p.Declared() {
		if c.App {
			apps = append(apps, c.Name)
		}
	}
	for _, name := range chosen {
		switch c := p.Component(name); {
		case c == nil:
			return nil, fmt.Errorf("there is no app named %q%s", name, suggest.Hint(name, apps))
		case !c.App:
			return nil, fmt.Errorf("%s is a part of the platform, which always runs; name only apps", name)
		}
	}
	needed := slices.Clone(chosen)
	for i := 0; i < len(needed); i++ {
		at := slices.IndexFunc(p.Units, func(unit plan.Unit) bool { return unit.Name == needed[i] })
		if at < 0 || !p.Units[at].App {
			continue
		}
		for _, call := range p.Units[at].Reaches {
			if !slices.Contains(needed, call.Component) {
				needed = append(needed, call.Component)
			}
		}
	}
	return slices.DeleteFunc(apps, func(name string) bool { return slices.Contains(needed, name) }), nil
}

// isContainer reports whether a workload runs from its image.
func isContainer(w *plan.Workload) bool {
	return w.Program.IsImage()
}

// unsupported names what a unit asks for that this target cannot do. It leaves out what the manual says croft up does
// not use: nodes, sizes and resources, and for a process whatever only a container has, such as its user.
func unsupported(unit plan.Unit) (fields []string) {
	refuse := func(asked bool, field string) {
		if asked && !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	refuse(unit.Package != nil, "Package")
	refuse(len(unit.Stages) > 0, "Stages")
	refuse(len(unit.Seeds) > 0, "Seeds")
	refuse(unit.ChartReadsSecrets, "ChartReadsSecrets")
	refuse(unit.PackageCallsRoutes, "PackageCallsRoutes")
	refuse(unit.Tier != nil, "Tier")
	for _, w := range unit.Workloads {
		refuse(len(w.Rules) > 0, "Rules")
		if !isContainer(&w) {
			continue
		}
		refuse(unit.OnHost(), "the node's network for an image")
		refuse(w.SeesProcesses, "SeesProcesses for an image")
		refuse(unit.Audit != nil, "Audit for an image")
		refuse(len(w.Setup) > 0, "Setup for an image")
		refuse(w.Ready != nil && len(w.Ready.Command) > 0, "a probe's Command for an image")
		refuse(slices.ContainsFunc(w.Init, func(s plan.Step) bool { return s.Stdin != "" }), "Stdin for an image")
	}
	return fields
}
