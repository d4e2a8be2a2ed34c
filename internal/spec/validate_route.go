package spec

import (
	"cmp"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/suggest"
)

func (v *validator) route(at Path, app *App) {
	v.atMostOne(at, "host", "hosts")
	if len(app.Hosts) > 0 {
		app.Host = app.Hosts[0]
	}
	app.Host = cmp.Or(app.Host, at[1])
	v.upstream(at, *app)
	refuseRoute := func(reason string) {
		v.refuse(at, []string{"host", "hosts", "login", "open", "groups", "oidc"}, "has no effect, since "+reason)
	}
	switch {
	case !v.given(at.with("port")) && !v.given(at.with("upstream")):
		if app.Expose != plan.Unexposed && v.written(at.with("expose")) {
			v.fail(at.with("expose"), "needs the app's port")
		} else {
			refuseRoute("an app without a port has no route")
		}
		if app.Health.Path != "" {
			v.fail(at.with("health"), "needs the app's port")
		}
		v.refuse(at, []string{"metrics", "protocol"}, "needs the app's port")
	case app.Expose == plan.Unexposed && app.Upstream != nil: // that is the one mistake
	case app.Expose == plan.Unexposed:
		refuseRoute(`an app with "expose: none" has no route`)
	default:
		v.login(at, *app)
		v.groupsExist(at.with("groups"), app.Groups)
	}
	if app.Port == 0 && app.Upstream == nil {
		app.Expose = plan.Unexposed
	}
}

func (v *validator) login(at Path, app App) {
	if v.doubtful(at.with("login")) {
		return
	}
	if app.Expose == plan.Edge && app.Login == plan.ProxyLogin {
		v.fail(at.with("login"),
			`an edge app must say "login: oidc" or "login: none", since the proxy's cookie never reaches it`)
		return
	}
	if app.Login == plan.OIDCLogin && app.OIDC == nil {
		v.fail(at.with("oidc", "callback"), `is missing, and "login: oidc" needs it`)
	}
	if app.Login != plan.OIDCLogin && app.OIDC != nil {
		v.fail(at.with("oidc"), `is only for "login: oidc"`)
	}
	if app.Login != plan.ProxyLogin && len(app.Open) > 0 {
		v.fail(at.with("open"), `is only for "login: proxy"; with "login: %s", every path reaches the app`, app.Login)
	}
	if app.Login == plan.NoLogin && len(app.Groups) > 0 {
		v.fail(at.with("groups"), `has no effect with "login: none", which lets everyone in`)
	}
}

func (v *validator) groupsExist(at Path, groups []string) {
	inDoubt := func(user string) bool { return v.doubtful(Path{"users", user, "groups"}) }
	for i, group := range groups {
		usersAreKnown := len(v.spec.Users) > 0 && !slices.ContainsFunc(v.spec.UserOrder, inDoubt)
		if usersAreKnown && !slices.Contains(v.groups, group) {
			v.fail(at.item(i), "no user is in a group named %q%s", group, suggest.Hint(group, v.groups))
		}
	}
}
