package traefik

import (
	"fmt"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
)

// warnOfDashboardReaders finds the people besides administrators who may open an ingress's dashboard.
func warnOfDashboardReaders(s *spec.Spec, ingress *plan.Component, report plan.Report) {
	readers := slices.DeleteFunc(slices.Clone(s.UserOrder), func(name string) bool {
		return s.Users[name].In(spec.Administrators) || !s.MayOpen(s.Users[name], ingress.Route)
	})
	if len(readers) > 0 {
		report(spec.Path{"components", ingress.Name, "groups"}, fmt.Sprintf(
			"components.%s.groups opens its dashboard, so %s can read the middlewares' settings, secrets included",
			ingress.Name, prose.List(readers)))
	}
}
