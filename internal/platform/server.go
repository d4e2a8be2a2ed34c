package platform

import (
	"errors"
	"fmt"
	"maps"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Server returns the platform as croft serve runs it. To be run, s has to be [Disclosed] first.
func Server(s *spec.Spec) plan.Platform {
	platform := Production(ServerForm(s))
	platform.Site.Served = true
	return platform
}

// ServerForm returns s as croft serve runs it: every app from its image, since a process would share the platform's
// user, and with no repository to follow.
func ServerForm(s *spec.Spec) *spec.Spec {
	server := *s
	server.Up.Images, server.Git = true, nil
	server.Apps = map[string]spec.App{}
	for name, app := range s.Apps {
		app.Local, app.Services, app.Jobs = nil, maps.Clone(app.Services), maps.Clone(app.Jobs)
		for name, service := range app.Services {
			service.Local = nil
			app.Services[name] = service
		}
		for name, job := range app.Jobs {
			job.Local = nil
			app.Jobs[name] = job
		}
		server.Apps[name] = app
	}
	return &server
}

// Disclosed returns s with the values of the secrets that stand for its domain and its nodes' addresses.
func Disclosed(s *spec.Spec, secrets map[string]string) (*spec.Spec, error) {
	var problems []error
	disclose := func(text *plan.Text, form string) {
		for _, reference := range text.References() {
			_, name := reference.Cut()
			value, err := spec.Normalize(form, secrets[string(name)])
			if err != nil {
				problems = append(problems, fmt.Errorf("the secret %s: %w", name, err))
			}
			*text = plan.Text(value)
		}
	}
	disclosed := *s
	disclose(&disclosed.Domain, "domain")
	disclose(&disclosed.Internal, "label")
	disclosed.Nodes = maps.Clone(s.Nodes)
	for name, node := range s.Nodes {
		disclose(&node.Mesh, "address")
		disclose(&node.Public, "address")
		disclose(&node.Bind, "address")
		disclosed.Nodes[name] = node
	}
	return &disclosed, errors.Join(problems...)
}
