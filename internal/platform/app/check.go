package app

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// checkCluster finds what the app cannot have in a cluster.
func checkCluster(s *spec.Spec, c plan.Component, report plan.Report) {
	if c.Service != nil && strings.IndexFunc(c.Service.Name, unicode.IsDigit) == 0 {
		report(spec.Path{"apps", c.Name, "service"},
			"no Service's name starts with a digit; give service.name, the one that leads to the app's port")
	}
	checkRouteInCluster(s, c, report)
	checkStops(s, c.Name, report)
	checkFolders(s, c, report)
	checkPKCE("a cluster", c, report)
}

// checkPKCE finds a client for whose sake Dex would have to demand PKCE of none, as only a rehearsal's may.
func checkPKCE(target string, c plan.Component, report plan.Report) {
	if c.Client != nil && c.Client.WithoutPKCE {
		report(spec.Path{"apps", c.Name, "oidc", "pkce"},
			target+" demands PKCE of every client; put the app behind login: proxy, or let it use its own accounts")
	}
}

func checkFolders(s *spec.Spec, c plan.Component, report plan.Report) {
	for _, volume := range c.Volumes {
		if volume.Folder != "" && isPackaged(s.Apps[c.Name]) {
			report(spec.Path{"apps", c.Name, "volumes", volume.Name, "folder"},
				"croft cannot mount a folder in the pods of a chart or of manifests, or keep them from writing to it; "+
					"give them an nfs or hostPath volume there")
		}
	}
}

// CheckTexts finds the references in an app that lead nowhere. Each container reads a text in its own way, so one that
// a job takes from its app is checked for both.
func CheckTexts(s *spec.Spec, g *plan.Graph, name string, report func(spec.Path, string)) {
	app, c := s.Apps[name], g.Component(name)
	readers := map[string]*plan.Workload{}
	for _, m := range membersOf(s, name) {
		readers[m.Name] = new(workload(m))
	}
	check := func(at spec.Path, reader *plan.Workload, text plan.Text, remark string) (ok bool) {
		_, err := g.ResolveFor(c, reader, text)
		if err != nil {
			report(slices.Concat(spec.Path{"apps", name}, at), err.Error()+remark)
		}
		return err == nil
	}
	for at, text := range app.Texts() {
		if member, _ := at.CutMember(); !check(at, readers[member], text, "") || member != "" {
			continue
		}
		for _, job := range slices.Sorted(maps.Keys(app.Jobs)) {
			if isInherited(readers[job], at, text) {
				check(at, readers[job], text, "; the job takes this from the app")
			}
		}
	}
}

// isInherited reports whether a job has the text that its app has at a path.
func isInherited(job *plan.Workload, at spec.Path, text plan.Text) bool {
	isSameFile := func(f plan.File) bool { return f.Name == at[1] && f.Content == text }
	return at[0] == "env" && job.Env[at[1]] == text || at[0] == "files" && slices.ContainsFunc(job.Files, isSameFile)
}
