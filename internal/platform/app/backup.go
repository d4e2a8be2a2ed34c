package app

import (
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// consistency returns how an app's containers are backed up, and gives each the variables that this needs.
func consistency(app spec.App, members []spec.Member) (all []plan.Consistency) {
	hasOwnContainer := slices.ContainsFunc(members, func(m spec.Member) bool { return m.Name == "" })
	if app.Backup.Stop && !hasOwnContainer {
		all = append(all, plan.Consistency{Stop: true})
	}
	var services []string
	for _, m := range members {
		if m.Name != "" && m.Job == nil {
			services = append(services, m.Name)
		}
	}
	for i, m := range members {
		if m.Backup.Dump == nil && !m.Backup.Stop {
			continue
		}
		members[i].Env = merge(m.Env, nil)
		own := plan.Consistency{
			Workload: m.Name,
			Dump:     plainCommand(m.Backup.Dump, "CROFT_DUMP", members[i].Env),
			Load:     plainCommand(m.Backup.Load, "CROFT_LOAD", members[i].Env),
			Stop:     m.Backup.Stop,
		}
		// An app may not start without its services, while a service loads with none of its clients running.
		if m.Name == "" {
			own.Beside = services
		}
		all = append(all, own)
	}
	return all
}

// writers names the containers that keep running and may write to a volume.
func writers(volume string, members []spec.Member) (names []string) {
	for _, m := range members {
		if mount, mounted := m.Volumes[volume]; mounted && !mount.ReadOnly && m.Job == nil {
			names = append(names, m.Name)
		}
	}
	return names
}

// checkStops refuses what a cluster's backups cannot do.
func checkStops(s *spec.Spec, name string, report plan.Report) {
	if s.Backup == nil || !hasClusterForm(s, name) {
		return
	}
	for m := range s.Apps[name].Members() {
		what := "an app"
		if m.Name != "" {
			what = "a service"
		}
		if m.Backup.Stop {
			report(slices.Concat(spec.Path{"apps", name}, m.At, spec.Path{"backup", "stop"}),
				"a cluster's nightly backup cannot stop "+what+"; give it a dump and a load command instead")
		}
	}
}

// plainCommand returns a command that can be run from outside the app, as it stands. A word that has a reference, or
// both kinds of quote, cannot be. Then each word becomes one of the app's variables, and sh puts them together.
func plainCommand(command []plan.Text, prefix string, env map[string]plan.Text) (words []string) {
	needsVariable := func(word plan.Text) bool {
		return word.References() != nil || strings.Contains(string(word), "'") && strings.Contains(string(word), `"`)
	}
	if !slices.ContainsFunc(command, needsVariable) {
		for _, word := range command {
			words = append(words, strings.ReplaceAll(string(word), "((((", "(("))
		}
		return words
	}
	script := "exec"
	for i, word := range command {
		name := fmt.Sprint(prefix, "_", i)
		env[name], script = word, script+` "$`+name+`"`
	}
	return []string{"sh", "-c", script}
}
