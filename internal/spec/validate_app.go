package spec

import (
	"cmp"
	"maps"
	"slices"
)

func (v *validator) app(name string, app App) App {
	at := Path{"apps", name}
	v.exists(at.with("node"), "node", app.Node)
	app.Node = cmp.Or(app.Node, v.spec.Server())

	v.source(at, app)
	v.route(at, &app)
	v.members(at, app)
	v.volumes(at, app)
	for member := range app.Members() {
		at := at.with(member.At...)
		v.ports(at, member)
		v.consistency(at, app, member)
		v.files(at, member.Files)
	}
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

// refuse fails each of some keys that is written.
func (v *validator) refuse(at Path, keys []string, message string) {
	for _, key := range keys {
		if v.written(at.with(key)) {
			v.fail(at.with(key), "%s", message)
		}
	}
}

var (
	// imageKeys describe a container, and mean nothing to a process.
	imageKeys = []string{
		"command", "user", "resources", "workdir", "extraGroups", "capabilities", "devices", "network", "shm",
	}
	// programKeys describe a program, be it in a container or not.
	programKeys = []string{"args", "init", "files"}
)

func (v *validator) source(at Path, app App) {
	keptOut := app.Local != nil && app.Local.Off
	inCluster := v.atMostOne(at, "image", "chart", "manifests", "upstream")
	hasProgram := inCluster || v.given(at.with("local")) && !keptOut
	switch {
	case !hasProgram && v.given(at.with("jobs")):
		unused := []string{"command", "args", "init", "port", "ports", "health", "devices", "capabilities", "network"}
		v.refuse(at, unused, "has no effect, since an app with no image runs only its jobs and services; set it there")
	case !hasProgram && keptOut:
		v.fail(at.with("image"), "is missing; an app with local: false needs image, chart or manifests")
	case !hasProgram:
		v.fail(at.with("image"), "is missing; an app needs image, chart, manifests, upstream, jobs or local")
	}
	v.local(at, app.Local)
	if app.Upstream != nil {
		unused := slices.Concat(imageKeys, programKeys, []string{
			"local", "node", "env", "volumes", "port", "ports", "protocol", "backup", "database", "calls", "metrics",
			"services", "jobs",
		})
		v.refuse(at, unused, "has no effect, since croft does not run an upstream")
	}
	if app.Chart == nil && app.Manifests == "" {
		if v.written(at.with("service")) && !v.doubtful(at.with("chart")) && !v.doubtful(at.with("manifests")) {
			v.fail(at.with("service"), `is only for a chart or manifests; croft makes the Service of an image, `+
				`and more containers go under "services"`)
		}
		return
	}
	unused := slices.Concat(imageKeys, []string{"services", "jobs", "ports"})
	if app.Local == nil || keptOut {
		unused = append(unused, programKeys...)
	}
	v.refuse(at, unused, "has no effect, since the app's chart or manifests make its pods; set it there")
}

func (v *validator) local(at Path, local *Local) {
	if local != nil && !local.Off && !v.atMostOne(at.with("local"), "go", "command") {
		v.fail(at.with("local"), "needs go or command; leave it out, and croft up can run the image")
	}
}

func (v *validator) consistency(memberPath Path, app App, member Member) {
	at := memberPath.with("backup")
	hasDump, hasLoad := v.given(at.with("dump")), v.given(at.with("load"))
	stopsFor := member.Volumes
	if member.Name == "" { // its services and jobs stop with it
		stopsFor = app.AllVolumes()
	}
	switch {
	case hasDump && !hasLoad:
		v.fail(at.with("load"), "is missing; without it, no restore could read the dump back")
	case hasLoad && !hasDump:
		v.fail(at.with("dump"), "is missing; without it, there is nothing to load")
	case hasDump && member.Backup.Stop:
		v.fail(at.with("stop"), "cannot be combined with dump, which needs the app to run")
	case hasDump && (app.Chart != nil || app.Manifests != ""):
		v.fail(at.with("dump"), "has no effect, since the app's chart or manifests make its pods")
	case hasDump && !member.HasProgram() && !v.doubtful(memberPath):
		v.fail(at.with("dump"), "has no container to run in; give it to one of the app's services")
	case member.Backup.Stop && !slices.ContainsFunc(slices.Collect(maps.Values(stopsFor)), Volume.BackedUp):
		v.fail(at.with("stop"), "has no effect, since backups cover none of its volumes")
	}
}
