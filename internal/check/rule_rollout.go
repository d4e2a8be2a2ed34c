package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

var configChangeNoRollout = &Rule{
	Name:    "config-change-no-rollout",
	Summary: "A pod reads a ConfigMap only when it starts, and nothing restarts it after an edit.",
	Doc: `The kubelet never updates a variable, or a file that is mounted with subPath. Flux applies the edited
ConfigMap and reports success, and the pod keeps the old text until something else replaces it.

It is a warning, for a ConfigMap in git whose name stays the same. The rule reads Deployments, StatefulSets, DaemonSets
and the values of well-known charts. It is quiet if the name has a hash or a version, if the ConfigMap is immutable, if
the workload has a checksum or a reloader's annotation, or if Reloader or Flagger watches it anyway.`,
	Run: runConfigChangeNoRollout,
}

var (
	versionedName = regexp.MustCompile(`[-.](v?\d+|[0-9a-f]{7,}|[24-9bcdfghkmt]{10})$`)
	rolloutMark   = regexp.MustCompile(
		`(?i)checksum|hash|sha\d|digest|reload|restart|rollme|revision|config-?version|update-on-c`)
)

func runConfigChangeNoRollout(p *Pass) {
	watched := p.watchedForChanges()
	type pair struct{ by, configMap fluxbuild.ID }
	seen := map[pair]bool{}
	for _, c := range p.processes() {
		if !c.lasting || watched[fluxbuild.ID{Target: c.target}] || watched[c.by.ID] {
			continue
		}
		report := func(ref storeRef, at fluxbuild.Value, how string) {
			id := c.beside(ref.kind, ref.name)
			if ref.kind != "ConfigMap" || seen[pair{c.by.ID, id}] {
				return
			}
			if !editedInPlace(p.Find(id)) || c.restartsFor(ref.name) {
				return
			}
			seen[pair{c.by.ID, id}] = true
			p.Report(Warning, at,
				"Make it with a configMapGenerator, which puts a hash in the name, or add a reloader's annotation.",
				"%s reads %s %s, so an edit does not reach the running pods", c.by.ID, id, how)
		}
		for _, m := range c.mounts {
			for _, source := range m.sources {
				if m.subPath.Text() != "" && p.mayProvide(c, source, m.subPath.Text()) {
					report(source.storeRef, m.subPath, "through a subPath")
				}
			}
		}
		for _, source := range c.envFrom {
			report(source.storeRef, source.at, "into variables")
		}
		for _, entry := range c.env {
			report(entry.from, entry.from.at, "into a variable")
		}
	}
}

// mayProvide reports whether a subPath may come from one source of a volume.
func (p *Pass) mayProvide(c *process, source fileSource, subPath string) bool {
	files, _ := p.projected(c, source)
	if _, ok := files[subPath]; ok || strings.Contains(subPath, "$(") {
		return true
	}
	return slices.ContainsFunc(source.items, func(item fluxbuild.Value) bool {
		return under(item.Get("path").Text(), subPath)
	})
}

func editedInPlace(configMap *fluxbuild.Object) bool {
	if configMap == nil {
		return false
	}
	nameStays := fluxbuild.Known(configMap.Name) && !versionedName.MatchString(configMap.Name)
	meantToStay := configMap.Get("immutable").True() || configMap.Annotation("reloader.stakater.com/ignore").True()
	hasData := configMap.Get("data").Exists() || configMap.Get("binaryData").Exists()
	return nameStays && hasData && !meantToStay
}

// restartsFor reports whether something may replace the pods when a ConfigMap changes.
func (c *process) restartsFor(configMap string) bool {
	if c.by.Type == fluxbuild.HelmReleaseType {
		added := slices.Concat(
			c.by.Get("spec", "postRenderers").Strings(""),
			c.by.Select("spec.commonMetadata.annotations.*"),
		)
		marksRollout := func(v fluxbuild.Value) bool { return rolloutMark.MatchString(v.Key() + v.Text()) }
		// Values that cannot be read may hold annotations.
		if c.partial || slices.ContainsFunc(added, marksRollout) {
			return true
		}
	}
	for _, annotations := range c.annotations {
		for key, value := range annotations.Fields() {
			switch {
			case key == "configmap.reloader.stakater.com/reload":
				if listsName(value.Text(), configMap) {
					return true
				}
			case strings.HasPrefix(key, "secret.reloader.") || strings.HasPrefix(key, "secrets."):
			case rolloutMark.MatchString(key):
				return true
			}
		}
	}
	return false
}

// listsName reports whether one of Reloader's lists, of regular expressions, may match a name.
func listsName(list, name string) bool {
	if !fluxbuild.Known(list) || strings.Contains(list, "{{") {
		return true
	}
	return slices.ContainsFunc(strings.Split(list, ","), func(pattern string) bool {
		matches, err := regexp.MatchString("^"+strings.TrimSpace(pattern)+"$", name)
		return matches || err != nil
	})
}

// watchedForChanges returns the workloads that a controller restarts unasked. A target alone stands for all of its own.
func (p *Pass) watchedForChanges() map[fluxbuild.ID]bool {
	watched := map[fluxbuild.ID]bool{}
	for _, r := range p.releases() {
		all := r.value("reloader.autoReloadAll")
		mayReloadAll := all.True() || !all.Known() || !r.valuesKnown
		if r.chart == "reloader" && mayReloadAll {
			watched[fluxbuild.ID{Target: r.target}] = true
		}
	}
	reloadsAll := func(arg fluxbuild.Value) bool {
		return strings.TrimSuffix(arg.Text(), "=true") == "--auto-reload-all"
	}
	for _, c := range p.processes() {
		if slices.ContainsFunc(c.args, reloadsAll) {
			watched[fluxbuild.ID{Target: c.target}] = true
		}
	}
	for _, o := range p.Objects {
		switch {
		case o.Type == "Canary.flagger.app":
			workload := o.Get("spec", "targetRef")
			watched[beside(o, workload.Get("kind").Text()+".apps", workload.Get("name").Text())] = true
		case mayAnnotateForReload(o):
			watched[fluxbuild.ID{Target: o.Target}] = true
		}
	}
	return watched
}

// mayAnnotateForReload reports whether an object is a policy that seems to have workloads restarted on a change.
func mayAnnotateForReload(o *fluxbuild.Object) bool {
	if strings.HasSuffix(o.Kind, "Policy") && strings.Contains(fmt.Sprint(o.Spec().Data()), "reloader.stakater.com/") {
		return true
	}
	return strings.HasSuffix(o.Group, "kyverno.io") && rolloutMark.MatchString(o.Name)
}
