package glance

import (
	_ "embed"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// userMark stands in account.html for the name of whoever is signed in.
const userMark = "<!--user-->"

//go:embed account.html
var accountBar string

// sharedPaths are Glance's paths that hold no page's content.
var sharedPaths = []string{"/static/", "/assets/", "/manifest.json", "/api/set-theme/", "/api/healthz"}

// Personalize tells the ingress, through Glance's route, which pages are whose. That depends on every other route.
func Personalize(s *spec.Spec, definitions []plan.Definition) {
	var components []*plan.Component
	personal := &plan.Personal{UserMark: userMark, Shared: sharedPaths}
	for i := range definitions {
		components = append(components, &definitions[i].Component)
		if definitions[i].Name == name && !definitions[i].App {
			definitions[i].Route.Personal = personal
		}
	}
	all := audiences(s, components)
	if len(all) == 1 {
		return
	}
	for _, a := range all {
		personal.Views = append(personal.Views, a.view())
	}
}

// view gives the audience its own pages under the usual paths.
func (a *audience) view() plan.View {
	content := func(page string) string { return "/api/pages/" + page + "/content/" }
	paths := map[string]string{"/": "/" + a.own(a.pages()[0])}
	if a.linksOnly {
		paths[content(a.own(linksPage))] = content(a.own(linksPage))
	} else {
		for _, page := range a.pages() {
			paths["/"+page], paths[content(page)] = "/"+a.own(page), content(a.own(page))
		}
	}
	return plan.View{Users: a.users, Paths: paths, Unlisted: a.hasAdministrator}
}

// account returns the line on every page that says who is signed in, and signs them out.
func (b *builder) account() string {
	gate := b.graph.Running(plan.LoginGate)
	if gate == nil {
		return ""
	}
	b.variable("sign-out-link", plan.As(gate.Name, "((url))")+"/oauth2/sign_out")
	return strings.TrimSpace(accountBar)
}
