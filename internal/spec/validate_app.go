package spec

import (
	"cmp"
	"maps"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/suggest"
)

const defaultVolumeSize = "1Gi"

func (v *validator) app(name string, app App) App {
	at := Path{"apps", name}
	v.exists(at.with("node"), "node", app.Node)
	app.Node = cmp.Or(app.Node, v.spec.Server())
	app.Host = cmp.Or(app.Host, name)

	v.source(at, app)
	v.route(at, &app)
	v.volumes(at, app)
	v.appBackup(at, app)
	v.files(at, app)
	v.manifests(at.with("manifests"), app.Manifests)
	return app
}

// atMostOne refuses all but the first of some keys that exclude each other, and reports whether any is given.
func (v *validator) atMostOne(at Path, keys ...string) bool {
	var first string
	for _, key := range keys {
		if v.written(at.with(key)) && first != "" {
			v.fail(at.with(key), "cannot be combined with %s", first)
		} else if v.written(at.with(key)) {
			first = key
		}
	}
	return slices.ContainsFunc(keys, func(key string) bool { return v.given(at.with(key)) })
}

func (v *validator) source(at Path, app App) {
	keptOut := app.Local != nil && app.Local.Off
	switch inCluster := v.atMostOne(at, "image", "chart", "manifests"); {
	case !inCluster && keptOut:
		v.fail(at.with("image"), "is missing; an app with local: false needs image, chart or manifests")
	case !inCluster && !v.given(at.with("local")):
		v.fail(at.with("image"), "is missing; an app needs image, chart, manifests or local")
	}
	if app.Local != nil && !keptOut && !v.atMostOne(at.with("local"), "go", "command") {
		v.fail(at.with("local"), "needs go or command; leave it out, and croft up can run the image")
	}
	if app.Chart == nil && app.Manifests == "" {
		if v.written(at.with("service")) && !v.doubtful(at.with("chart")) && !v.doubtful(at.with("manifests")) {
			v.fail(at.with("service"), "is only for a chart or manifests; croft makes the Service of an image")
		}
		return
	}
	// These describe the pod, which is the chart's or the manifests' to do.
	unused := []string{"command", "user", "resources"}
	if app.Local == nil || keptOut {
		unused = append(unused, "args", "init", "files")
	}
	for _, key := range unused {
		if v.written(at.with(key)) {
			v.fail(at.with(key), "has no effect, since the app's chart or manifests make its pods; set it there")
		}
	}
}

func (v *validator) route(at Path, app *App) {
	refuseRoute := func(reason string) {
		for _, key := range []string{"host", "login", "open", "groups", "oidc"} {
			if v.written(at.with(key)) {
				v.fail(at.with(key), "has no effect, since %s", reason)
			}
		}
	}
	switch {
	case !v.given(at.with("port")):
		if app.Expose != plan.Unexposed && v.written(at.with("expose")) {
			v.fail(at.with("expose"), "needs the app's port")
		} else {
			refuseRoute("an app without a port has no route")
		}
		if app.Health.Path != "" {
			v.fail(at.with("health"), "needs the app's port")
		}
		if app.Metrics != "" {
			v.fail(at.with("metrics"), "needs the app's port")
		}
	case app.Expose == plan.Unexposed:
		refuseRoute(`an app with "expose: none" has no route`)
	default:
		v.login(at, *app)
		v.groupsExist(at.with("groups"), app.Groups)
	}
	if app.Port == 0 {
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

func (v *validator) volumes(appPath Path, app App) {
	paths := firstUse{}
	for _, name := range v.namesIn(appPath.with("volumes")...) {
		at, volume := appPath.with("volumes", name), app.Volumes[name]
		if volume.Path == "" && v.written(appPath.with("image")) {
			v.fail(at.with("path"), "is missing; say where the container sees this volume")
		}
		if other, taken := paths.claim(volume.Path, name); taken {
			v.fail(at.with("path"), "the volume %s has the same path", other)
		}
		kinds := []string{"size", "remote", "host"}
		if volume.Scratch {
			kinds = append(kinds, "scratch")
		}
		if !v.atMostOne(at, kinds...) {
			volume.Size = defaultVolumeSize
		}
		v.exists(at.with("remote"), "remote", volume.Remote)
		if (volume.Scratch || volume.Remote != "") && v.written(at.with("backup")) && !volume.Backup.Off {
			v.fail(at.with("backup"), "has no effect, since remote and scratch volumes are never backed up")
		}
		// A folder of the node may be huge, or not the app's alone.
		volume.Backup.Off = volume.Backup.Off || volume.Host != "" && !v.given(at.with("backup"))
		app.Volumes[name] = volume
	}
}

func (v *validator) appBackup(appPath Path, app App) {
	at := appPath.with("backup")
	hasDump, hasLoad := v.given(at.with("dump")), v.given(at.with("load"))
	switch {
	case hasDump && !hasLoad:
		v.fail(at.with("load"), "is missing; without it, no restore could read the dump back")
	case hasLoad && !hasDump:
		v.fail(at.with("dump"), "is missing; without it, there is nothing to load")
	case hasDump && app.Backup.Stop:
		v.fail(at.with("stop"), "cannot be combined with dump, which needs the app to run")
	case hasDump && (app.Chart != nil || app.Manifests != ""):
		v.fail(at.with("dump"), "has no effect, since the app's chart or manifests make its pods")
	case app.Backup.Stop && !slices.ContainsFunc(slices.Collect(maps.Values(app.Volumes)), Volume.BackedUp):
		v.fail(at.with("stop"), "has no effect, since backups cover none of the app's volumes")
	}
}
