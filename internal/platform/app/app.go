// Package app defines one of the user's apps.
package app

import (
	"cmp"
	"maps"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Define returns the app with a name in s.
func Define(s *spec.Spec, name string) plan.Definition {
	app, members := s.Apps[name], membersOf(s, name)
	d := plan.Definition{Component: plan.Component{
		Name:      name,
		Title:     cmp.Or(app.Title, name),
		Summary:   app.Description,
		Node:      app.Node,
		App:       true,
		Optional:  true,
		Ports:     ports(app),
		Route:     route(s, app),
		Volumes:   volumes(s, app, members),
		Secrets:   randoms(name, app),
		Calls:     app.Calls,
		Resources: resources(app.Resources),
	}}
	d.Consistency = consistency(app, members)
	if len(members) > 0 && members[0].Name == "" {
		d.Health = health(&d.Component, members[0])
	}
	d.OnlyJobs = len(app.Jobs) > 0 && len(members) == len(app.Jobs)
	if app.Upstream != nil {
		d.Health = &plan.Endpoint{Path: app.Health.Path}
	}
	if app.Upstream != nil && app.OIDC != nil {
		// No workload reads it: a person enters it in the server.
		d.Secrets = append(d.Secrets, d.ClientSecret())
	}
	d.ServiceWorkloads = slices.Sorted(maps.Keys(app.Services))
	if app.Metrics != "" && app.Port != 0 {
		d.Metrics = &plan.Endpoint{Port: spec.AppPort, Path: app.Metrics}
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
	if d.WhyNotLocal = whyNotLocal(s, app, members); d.WhyNotLocal == "" {
		d.Local = build(name, app, members, localProgram)
	}
	switch {
	case isPackaged(app):
		d.Cluster = packaged(s, name)
		service := cmp.Or(app.Service, &spec.PackageService{})
		d.Service = &plan.Service{Name: cmp.Or(service.Name, name), Port: cmp.Or(service.Port, app.Port)}
	case hasClusterForm(s, name):
		d.Cluster = build(name, app, members, imageProgram)
	}
	d.CheckCluster = func(report plan.Report) { checkCluster(s, d.Component, report) }
	d.CheckServer = func(report plan.Report) { checkPKCE("a server", d.Component, report) }
	d.Warn = func(g *plan.Graph, report plan.Report) { warn(s, g, name, report) }
	d.Gaps = func(_ *plan.Graph, report plan.Report) {
		reportProtocolGaps(d.Component, report)
		reportUpstreamGaps(d.Component, report)
	}
	return d
}

func isPackaged(app spec.App) bool { return app.Chart != nil || app.Manifests != "" }

func hasClusterForm(s *spec.Spec, name string) bool {
	lacksImage := func(m spec.Member) bool { return m.Image == "" }
	return isPackaged(s.Apps[name]) || !slices.ContainsFunc(membersOf(s, name), lacksImage)
}

// whyNotLocal says why croft up cannot run all of an app's containers. It is empty if it can.
func whyNotLocal(s *spec.Spec, app spec.App, members []spec.Member) string {
	if app.Local != nil && app.Local.Off {
		return "it has local: false in croft.yaml"
	}
	for _, m := range members {
		switch {
		case m.Local != nil, m.Image != "" && s.Up.Images:
		case m.Name == "":
			return "it has no local key in croft.yaml"
		default:
			return m.At.String() + " has no local key in croft.yaml"
		}
	}
	return ""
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
