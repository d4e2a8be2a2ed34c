package app

import (
	"maps"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/helm"
	"github.com/croft/croft/internal/spec"
)

// packaged builds an app whose pods come from its chart or its own manifests.
func packaged(s *spec.Spec, name string) plan.Build {
	app := s.Apps[name]
	app.Env = membersOf(s, name)[0].Env
	return func(g *plan.Graph) (plan.Body, error) {
		var main plan.Stage
		if len(app.Env) > 0 {
			env := plan.SecretObject{Namespace: name, Name: name + "-env"}
			for _, variable := range slices.Sorted(maps.Keys(app.Env)) {
				env.Data = append(env.Data, plan.File{Name: variable, Content: app.Env[variable]})
			}
			main.Secrets = append(main.Secrets, env)
		}
		if app.Chart == nil {
			return plan.Body{
				Package: &plan.Package{Manifests: app.Manifests, Mounts: mounts(app.Volumes)},
				Stages:  []plan.Stage{main, {Name: "manifests", Folder: &plan.Folder{Path: app.Manifests}}},

				PackageCallsRoutes: app.OIDC != nil,
			}, nil
		}

		release := helm.Release{
			Namespace:  name,
			Name:       name,
			Repository: app.Chart.Repository,
			Chart:      app.Chart.Name,
			Version:    app.Chart.Version,
		}
		if !app.Chart.Values.IsZero() {
			values, err := plan.Value(&app.Chart.Values)
			if err != nil {
				return plan.Body{}, err
			}
			var hidden any
			isSecret := func(text plan.Text) bool { return holdsSecret(g, name, text) }
			release.Values, hidden = split(values, isSecret)
			if hidden != nil {
				file, err := plan.YAMLFile("values.yaml", hidden)
				if err != nil {
					return plan.Body{}, err
				}
				release.ValuesSecret = name + "-values"
				main.Secrets = append(main.Secrets, plan.SecretObject{
					Namespace: name, Name: release.ValuesSecret, Data: []plan.File{file},
					// Flux then upgrades the release as soon as the Secret changes.
					Labels: map[string]string{"reconcile.fluxcd.io/watch": "Enabled"},
				})
			}
		}
		main.Objects = release.Objects()
		return plan.Body{
			Package: &plan.Package{Chart: app.Chart.Name, Mounts: mounts(app.Volumes)},
			Stages:  []plan.Stage{main},

			PackageCallsRoutes: app.OIDC != nil,
		}, nil
	}
}

func holdsSecret(g *plan.Graph, name string, text plan.Text) bool {
	parts, _ := g.Resolve(name, text) // building the plan reports a mistake
	return slices.ContainsFunc(parts, func(part plan.Part) bool { return part.Kind == plan.SecretValue })
}

// split divides a chart's values into those that may be in the clear and those that may not. Flux merges maps but
// replaces lists, so a list with a secret anywhere in it is hidden whole. A side with nothing is nil.
func split(value any, secret func(plan.Text) bool) (open, hidden any) {
	switch v := value.(type) {
	case plan.Text:
		if secret(v) {
			return nil, v
		}
	case []any:
		hasSecret := func(item any) bool {
			_, hiddenPart := split(item, secret)
			return hiddenPart != nil
		}
		if slices.ContainsFunc(v, hasSecret) {
			return nil, v
		}
	case map[string]any:
		opens, hiddens := map[string]any{}, map[string]any{}
		for key, item := range v {
			o, h := split(item, secret)
			if h != nil {
				hiddens[key] = h
			}
			if h == nil || o != nil {
				opens[key] = o
			}
		}
		switch {
		case len(hiddens) == 0:
		case len(opens) == 0:
			return nil, hiddens
		default:
			return opens, hiddens
		}
	}
	return value, nil
}
