package glance

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Name is the component's name.
const Name = name

const (
	// linksPage is the only page of those who are neither administrators nor users.
	linksPage = "links"
	// maxAudienceName keeps the files' names short, however many groups someone is in.
	maxAudienceName = 40
)

// An audience is the people who may open the same links. Glance has no content by user, so each has its own pages.
type audience struct {
	// name ends the names of its pages. The first audience has none.
	name  string
	users []string
	// opens holds the components that they may open, by name.
	opens map[string]bool
	// linksOnly is set for people who are neither administrators nor users.
	linksOnly        bool
	hasAdministrator bool
	// platformOwner is the audience whose Cluster and Network pages they have, which may be this one.
	platformOwner *audience
}

// homeGroups returns the groups of the route, which admits everyone who signs in.
func homeGroups(s *spec.Spec) []string {
	if len(s.Auth.Groups) == 0 {
		return nil
	}
	return s.SignInGroups()
}

// audiences sorts the people who may open the home page. The first audience always has the four pages, and is an
// administrator's if it can be. components holds those of both targets, so that the targets have the same audiences.
func audiences(s *spec.Spec, components []*plan.Component) []*audience {
	home := selfAmong(components).Route
	var all []*audience
	for _, username := range usersByRank(s) {
		user := s.Users[username]
		if !s.MayOpen(user, home) {
			continue
		}
		own := audienceOf(s, user, components)
		i := slices.IndexFunc(all, own.seesTheSame)
		if i < 0 {
			own.name = unusedName(user.Groups, all)
			i, all = len(all), append(all, own)
		}
		all[i].users = append(all[i].users, username)
		all[i].hasAdministrator = all[i].hasAdministrator || user.In(spec.Administrators)
	}
	if len(all) == 0 || all[0].linksOnly {
		all = slices.Insert(all, 0, audienceOf(s, spec.User{Groups: spec.DefaultGroups()}, components))
	}
	all[0].name = ""
	sharePlatformPages(s, components, all)
	return all
}

// sharePlatformPages saves Glance's memory where audiences differ only in their apps. The Cluster and Network pages
// link to no app, unless one of the user's widgets does.
func sharePlatformPages(s *spec.Spec, components []*plan.Component, all []*audience) {
	var linked []string
	for _, c := range components {
		if !c.App {
			linked = append(linked, c.Name)
		}
	}
	for _, file := range s.Extras.Widgets {
		linked = append(linked, linkedFrom(file.Content, components)...)
	}
	for _, a := range all {
		hasSameLinks := func(other *audience) bool {
			differs := func(component string) bool { return a.opens[component] != other.opens[component] }
			return a.linksOnly == other.linksOnly && !slices.ContainsFunc(linked, differs)
		}
		a.platformOwner = all[slices.IndexFunc(all, hasSameLinks)]
	}
}

func selfAmong(components []*plan.Component) *plan.Component {
	return components[slices.IndexFunc(components, func(c *plan.Component) bool { return c.Name == name })]
}

// usersByRank lists the administrators, the users and then the rest, each in the file's order.
func usersByRank(s *spec.Spec) []string {
	rank := func(username string) int {
		switch user := s.Users[username]; {
		case user.In(spec.Administrators):
			return 0
		case user.In(spec.Users):
			return 1
		default:
			return 2
		}
	}
	return slices.SortedStableFunc(slices.Values(s.UserOrder), func(a, b string) int {
		return cmp.Compare(rank(a), rank(b))
	})
}

func audienceOf(s *spec.Spec, user spec.User, components []*plan.Component) *audience {
	a := &audience{opens: map[string]bool{}, linksOnly: !user.In(spec.DefaultGroups()...)}
	for _, c := range components {
		if !c.Off && c.Linked() && s.MayOpen(user, c.Route) {
			a.opens[c.Name] = true
		}
	}
	return a
}

func (a *audience) seesTheSame(other *audience) bool {
	return a.linksOnly == other.linksOnly && maps.Equal(a.opens, other.opens)
}

// unusedName names an audience after the groups of its first member.
func unusedName(groups []string, others []*audience) string {
	stem := strings.ToLower(strings.Join(slices.Sorted(slices.Values(groups)), "-"))
	stem = stem[:min(len(stem), maxAudienceName)]
	candidate := stem
	for n := 2; slices.ContainsFunc(others, func(a *audience) bool { return a.name == candidate }); n++ {
		candidate = fmt.Sprintf("%s-%d", stem, n)
	}
	return candidate
}

// pages lists the audience's pages, the one at the root first.
func (a *audience) pages() []string {
	if a.linksOnly {
		return []string{linksPage}
	}
	return pageNames
}

// ownerOf returns the audience whose copy of a page this one has.
func (a *audience) ownerOf(page string) *audience {
	if page == "cluster" || page == "network" {
		return a.platformOwner
	}
	return a
}

// own returns the name of the audience's own copy of a page or a widget.
func (a *audience) own(name string) string {
	if a.name == "" {
		return name
	}
	return name + "-for-" + a.name
}
