package app

import (
	"cmp"
	"maps"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// membersOf lists the containers of an app as they run: a job with what it takes from the app, and each with the
// platform's time zone. An app that is only jobs has none of its own.
func membersOf(s *spec.Spec, name string) (members []spec.Member) {
	app := s.Apps[name]
	for m := range app.Members() {
		if m.Name == "" && !m.HasProgram() && !isPackaged(app) {
			continue
		}
		if m.Job != nil {
			m.Container = inherit(m.Container, app.Container)
		}
		if s.Timezone != "" {
			m.Env = merge(map[string]plan.Text{"TZ": plan.Text(s.Timezone)}, m.Env)
		}
		members = append(members, m)
	}
	return members
}

// inherit fills in a job from its app. Whatever widens access, such as a device, the job has to ask for itself.
func inherit(job, app spec.Container) spec.Container {
	// Another program gets none of the app's secrets or data once it says what it needs.
	isOtherProgram := job.HasProgram()
	takes := func(isWritten bool, entries int) bool { return !isWritten || entries > 0 && !isOtherProgram }
	if takes(job.Env != nil, len(job.Env)) {
		job.Env, job.Files = merge(app.Env, job.Env), merge(app.Files, job.Files)
	}
	if takes(job.Volumes != nil, len(job.Volumes)) {
		volumes := maps.Clone(app.Volumes)
		for _, own := range job.Volumes {
			maps.DeleteFunc(volumes, func(_ string, v spec.Volume) bool { return v.Path == own.Path && v.Path != "" })
		}
		job.Volumes = merge(volumes, job.Volumes)
	}
	if !isOtherProgram {
		job.Image, job.Local = app.Image, app.Local
	} else if app.HasProgram() {
		return job // the remaining keys were chosen for the app's own program
	}
	job.User, job.Workdir = cmp.Or(job.User, app.User), cmp.Or(job.Workdir, app.Workdir)
	job.Shm = cmp.Or(job.Shm, app.Shm)
	job.Resources.Memory = cmp.Or(job.Resources.Memory, app.Resources.Memory)
	job.Resources.CPU = cmp.Or(job.Resources.CPU, app.Resources.CPU)
	if job.ExtraGroups == nil {
		job.ExtraGroups = app.ExtraGroups
	}
	return job
}

// merge returns a new map, in which the entries of over replace those of base.
func merge[V any](base, over map[string]V) map[string]V {
	merged := map[string]V{}
	maps.Copy(merged, base)
	maps.Copy(merged, over)
	return merged
}

// A programChoice gives what a container runs on one target, and the command that starts it.
type programChoice func(spec.Member) (plan.Program, []plan.Text)

func imageProgram(m spec.Member) (plan.Program, []plan.Text) {
	return plan.Program{Image: m.Image}, m.Command
}

func localProgram(m spec.Member) (plan.Program, []plan.Text) {
	if m.Local == nil {
		return imageProgram(m)
	}
	if takesAppsProgram := m.Job != nil && m.Job.Local == nil; takesAppsProgram && m.Command != nil {
		return plan.Program{Go: m.Local.Go}, m.Command
	}
	return plan.Program{Go: m.Local.Go}, m.Local.Command
}

func build(name string, app spec.App, members []spec.Member, choose programChoice) plan.Build {
	return func(g *plan.Graph) (plan.Body, error) {
		var body plan.Body
		for _, m := range members {
			w := workload(m)
			w.CallsRoutes = app.OIDC != nil
			if w.Program, w.Command = choose(m); w.Program.Image != "" {
				w.Dir = plan.Literal(m.Workdir)
			}
			if endpoint := health(g.Component(name), m); endpoint != nil && m.Name != "" {
				w.Ready = &plan.Probe{Endpoint: *endpoint}
			}
			body.Workloads = append(body.Workloads, w)
		}
		return body, nil
	}
}

// workload returns what is the same about a container on both targets.
func workload(m spec.Member) plan.Workload {
	w := plan.Workload{
		Name:         m.Name,
		Args:         m.Args,
		Env:          m.Env,
		Mounts:       mounts(m.Volumes),
		Start:        m.Health.Start,
		Capabilities: slices.Compact(slices.Sorted(slices.Values(m.Capabilities))),
		HostNetwork:  m.Network != "",
		Shm:          string(m.Shm),
	}
	if m.Name != "" {
		w.Resources = resources(m.Resources)
	}
	if m.Job != nil {
		w.Schedule, w.Timeout = m.Job.Schedule, m.Job.Timeout
	}
	if m.User != nil {
		w.User = &m.User.UID
	}
	if m.User != nil && m.User.GID != m.User.UID {
		w.Group = &m.User.GID
	}
	for _, group := range slices.Compact(slices.Sorted(slices.Values(m.ExtraGroups))) {
		w.ExtraGroups = append(w.ExtraGroups, int64(group))
	}
	for _, device := range m.Devices {
		host, path := device.Paths()
		w.Devices = append(w.Devices, plan.Device{Host: host, Path: path})
	}
	for _, name := range slices.Sorted(maps.Keys(m.Files)) {
		w.Files = append(w.Files, plan.File{Name: name, Content: m.Files[name].Content})
	}
	for _, command := range m.Init {
		w.Init = append(w.Init, plan.Step{Command: command})
	}
	return w
}

func resources(r spec.Resources) plan.Resources {
	return plan.Resources{Memory: string(r.Memory), CPU: string(r.CPU)}
}
