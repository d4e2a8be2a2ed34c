package glance

import (
	_ "embed"
	"fmt"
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

// Personalize tells the ingress, through Glance's route, which pages are whose, and makes room for them. That depends
// on every other route.
func Personalize(s *spec.Spec, definitions []plan.Definition) {
	var components []*plan.Component
	for i := range definitions {
		components = append(components, &definitions[i].Component)
	}
	self, all := selfAmong(components), audiences(s, components)
	self.Route.Personal = &plan.Personal{UserMark: userMark, Shared: sharedPaths}
	if len(all) == 1 {
		return
	}
	for _, a := range all {
		self.Route.Personal.Views = append(self.Route.Personal.Views, a.view())
	}
	if s.Components[name].Resources.Memory == "" {
		self.Resources.Memory = memoryFor(len(all))
	}
}

// memoryFor returns Glance's limit. An audience's pages take up to 1 MiB, and the limit grows in steps.
func memoryFor(audiences int) string {
	const base, step = 128, 32
	return fmt.Sprintf("%dMi", base+audiences/step*step)
}

// view gives the audience its own pages under the usual paths.
func (a *audience) view() plan.View {
	content := func(page string) string { return "/api/pages/" + page + "/content/" }
	paths := map[string]string{"/": "/" + a.own(a.pages()[0])}
	if a.linksOnly {
		paths[content(a.own(linksPage))] = content(a.own(linksPage))
	} else {
		for _, page := range a.pages() {
			slug := a.ownerOf(page).own(page)
			paths["/"+page], paths[content(page)] = "/"+slug, content(slug)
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
