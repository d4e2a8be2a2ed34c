// Package app defines one of the user's apps.
package app

import (
	"cmp"
	"maps"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const port = "http"

// Define returns the app with a name in s.
func Define(s *spec.Spec, name string) plan.Definition {
	app := s.Apps[name]
	d := plan.Definition{Component: plan.Component{
		Name:      name,
		Title:     name,
		Node:      app.Node,
		App:       true,
		Optional:  true,
		Volumes:   volumes(app),
		Secrets:   randoms(name, app),
		Calls:     app.Calls,
		Resources: plan.Resources{Memory: string(app.Resources.Memory), CPU: string(app.Resources.CPU)},
	}}
	d.Consistency, app.Env = consistency(app)
	if app.Port != 0 {
		d.Ports = []plan.Port{{Name: port, Number: app.Port}}
		d.Health = &plan.Endpoint{Port: port, Path: app.Health.Path}
		if app.Metrics != "" {
			d.Metrics = &plan.Endpoint{Port: port, Path: app.Metrics}
		}
		if app.Expose != plan.Unexposed {
			d.Route = &plan.Route{
				Host: app.Host, Exposure: app.Expose, Port: port,
				Login: app.Login, Groups: app.Groups, Open: app.Open,
			}
		}
	}
	if app.Database != nil {
		d.Database = new(plan.Database(*app.Database))
	}
	if app.OIDC != nil {
		d.Client = &plan.OIDCClient{Callbacks: app.OIDC.Callback, WithoutPKCE: !app.OIDC.PKCE}
		d.Needs = []plan.Role{plan.NameServer}
	}
	if slices.ContainsFunc(d.Volumes, func(v plan.Volume) bool { return v.Remote != "" }) {
		d.Needs = append(d.Needs, plan.RemoteDriver)
	}
	switch {
	case app.Local != nil && app.Local.Off:
		d.WhyNotLocal = "it has local: false in croft.yaml"
	case app.Local != nil:
		d.Local = build(app, plan.Program{Go: app.Local.Go}, app.Local.Command)
	case app.Image != "" && s.Up.Images:
		d.Local = build(app, plan.Program{Image: app.Image}, app.Command)
	default:
		d.WhyNotLocal = "it has no local key in croft.yaml"
	}
	switch {
	case app.Image != "":
		d.Cluster = build(app, plan.Program{Image: app.Image}, app.Command)
	case app.Chart != nil || app.Manifests != "":
		d.Cluster = packaged(s, name)
		service := cmp.Or(app.Service, &spec.Service{})
		d.Service = &plan.Service{Name: cmp.Or(service.Name, name), Port: cmp.Or(service.Port, app.Port)}
	}
	d.CheckCluster = func(report plan.Report) { checkCluster(s, d.Component, report) }
	d.Warn = func(g *plan.Graph, report plan.Report) { warnOfSecretArguments(g, name, s.Apps[name], report) }
	return d
}

func build(app spec.App, program plan.Program, command []plan.Text) plan.Build {
	return func(*plan.Graph) (plan.Body, error) {
		w := plan.Workload{
			Program:     program,
			Command:     command,
			Args:        app.Args,
			Env:         app.Env,
			Mounts:      mounts(app),
			Start:       app.Health.Start,
			CallsRoutes: app.OIDC != nil,
			User:        (*int64)(app.User),
		}
		for _, name := range slices.Sorted(maps.Keys(app.Files)) {
			w.Files = append(w.Files, plan.File{Name: name, Content: app.Files[name].Content})
		}
		for _, command := range app.Init {
			w.Init = append(w.Init, plan.Step{Command: command})
		}
		return plan.Body{Workloads: []plan.Workload{w}}, nil
	}
}

func volumes(app spec.App) []plan.Volume {
	var volumes []plan.Volume
	for _, name := range slices.Sorted(maps.Keys(app.Volumes)) {
		v, owner := app.Volumes[name], (*int64)(app.User)
		if v.Host != "" {
			owner = nil // anyone may have written there
		}
		volumes = append(volumes, plan.Volume{
			Name: name,
			Size: string(v.Size), Remote: v.Remote, Host: v.Host, Scratch: v.Scratch,
			Owner:  owner,
			Backup: v.BackedUp(), Exclude: v.Backup.Exclude,
		})
	}
	return volumes
}

func mounts(app spec.App) []plan.Mount {
	var mounts []plan.Mount
	for _, name := range slices.Sorted(maps.Keys(app.Volumes)) {
		mounts = append(mounts, plan.Mount{Volume: name, Path: app.Volumes[name].Path})
	}
	return mounts
}

// randoms declares a secret for each ((random.NAME)) that the app uses.
func randoms(name string, app spec.App) []plan.Secret {
	names := map[string]bool{}
	for _, text := range app.Texts() {
		for _, reference := range text.References() {
			if word, rest := reference.Cut(); word == "random" {
				names[string(rest)] = true
			}
		}
	}
	var secrets []plan.Secret
	for _, random := range slices.Sorted(maps.Keys(names)) {
		secrets = append(secrets, plan.RandomSecret(name, random, plan.Random))
	}
	return secrets
}
