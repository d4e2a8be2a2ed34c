package app

import (
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// route returns nil for an app that no ingress serves.
func route(app spec.App) *plan.Route {
	if app.Port == 0 || app.Expose == plan.Unexposed {
		return nil
	}
	r := &plan.Route{
		Host: app.Host, Exposure: app.Expose, Port: spec.AppPort,
		Login: app.Login, Groups: app.Groups, Open: app.Open,
	}
	if len(app.Hosts) > 1 {
		r.Aliases = app.Hosts[1:]
	}
	return r
}
