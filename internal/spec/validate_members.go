package spec

import (
	"fmt"

	"github.com/croft/croft/internal/plan"
)

// maxMemberName is the limit that Kubernetes puts on the name of a CronJob, which is APP-NAME.
const maxMemberName = 52

// members checks an app's services and jobs.
func (v *validator) members(appPath Path, app App) {
	name := appPath[1]
	for member := range app.Members() {
		if member.Name == "" {
			continue
		}
		at := appPath.with(member.At...)
		_, isService := app.Services[member.Name]
		switch {
		case len(name+"-"+member.Name) > maxMemberName:
			v.report(v.locate(at), at, "with the app's name, this one may have %d characters in all", maxMemberName-1)
		case member.Job != nil && isService:
			v.report(v.locate(at), at, "one of the app's services has the same name")
		case member.Job == nil && (member.Name == name || member.Name == "app-"+name || member.Name == "localhost"):
			v.report(v.locate(at), at, "inside the app, this name leads to the app itself; give the service another")
		}
		if member.Local != nil && member.Local.Off {
			v.fail(at.with("local"), "false is only for the whole app")
		}
		v.local(at, member.Local)
		if member.Job == nil {
			v.service(at, appPath, member)
		} else {
			app.Jobs[member.Name] = v.job(at, appPath, *member.Job)
		}
	}
}

func (v *validator) service(at, appPath Path, service Member) {
	needsImage := v.given(appPath.with("image")) || !v.given(at.with("local"))
	if needsImage && !v.given(at.with("image")) {
		v.fail(at.with("image"), "is missing; a service has an image of its own, which may be the app's")
	}
	if service.Health.Path != "" && !v.given(at.with("port")) {
		v.fail(at.with("health"), "needs the service's port")
	}
}

func (v *validator) job(at, appPath Path, job Job) Job {
	hasProgram := func(at Path) bool { return v.given(at.with("image")) || v.given(at.with("local")) }
	hasCommand := v.given(at.with("command")) || v.given(at.with("args"))
	switch {
	case hasProgram(at):
		if v.written(appPath.with("image")) && !v.given(at.with("image")) {
			v.fail(at.with("local"), "needs an image beside it; without both, the job has the app's")
		}
	case !hasProgram(appPath) && !v.given(appPath.with("chart")) && !v.given(appPath.with("manifests")):
		v.fail(at.with("image"), "is missing, and the app has none for the job to take")
	case !hasCommand:
		v.fail(at.with("command"), "is missing; without it, the job would start the app a second time")
	}
	if job.Env == nil && v.written(at.with("env")) {
		job.Env = map[string]plan.Text{}
	}
	if job.Volumes == nil && v.written(at.with("volumes")) {
		job.Volumes = map[string]Volume{}
	}
	return job
}

// ports checks the ports of one container. Whether those that it publishes are free is for a Check to know.
func (v *validator) ports(memberPath Path, member Member) {
	mainName := AppPort
	if member.Name != "" {
		mainName = ServicePort
	}
	sockets := firstUse{}
	for _, name := range v.namesIn(memberPath.with("ports")...) {
		at, port := memberPath.with("ports", name), member.Ports[name]
		if v.doubtful(at) {
			continue
		}
		if name == mainName && member.Port != 0 {
			v.report(v.locate(at), at, `this is the name of the port that "port" gives; choose another`)
		}
		if other, taken := sockets.claim(fmt.Sprint(port.Port, port.Protocol), name); taken {
			v.fail(at, "the port %s has the same number and protocol", other)
		}
		isPublished := port.Expose != plan.Unexposed
		if port.Port == member.Port && port.Protocol == plan.TCP.String() && !isPublished {
			v.fail(at, `"port" has the same number; it is needed here too only to publish it`)
		}
		if port.Published != 0 && !isPublished {
			v.fail(at.with("published"), `has no effect without "expose: internal" or "expose: edge"`)
		}
		if member.Network != "" && port.PublishedNumber() != port.Port {
			v.fail(at.with("published"), "cannot differ from the port on the host's network, where nothing forwards it")
		}
	}
}
