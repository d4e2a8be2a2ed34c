package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

var configChangeNoRollout = &check.Rule{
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

func runConfigChangeNoRollout(p *check.Pass) {
	watched := watchedForChanges(p)
	type pair struct{ by, configMap fluxbuild.ID }
	seen := map[pair]bool{}
	for _, c := range p.Processes() {
		if !c.Lasting || watched[fluxbuild.ID{Target: c.Target}] || watched[c.By.ID] {
			continue
		}
		report := func(ref model.StoreRef, at fluxbuild.Value, how string) {
			id := c.Beside(ref.Kind, ref.Name)
			if ref.Kind != "ConfigMap" || seen[pair{c.By.ID, id}] {
				return
			}
			if !editedInPlace(p.Find(id)) || restartsFor(c, ref.Name) {
				return
			}
			seen[pair{c.By.ID, id}] = true
			p.Report(check.Warning, at,
				"Make it with a configMapGenerator, which puts a hash in the name, or add a reloader's annotation.",
				"%s reads %s %s, so an edit does not reach the running pods", c.By.ID, id, how)
		}
		for _, m := range c.Mounts {
			for _, source := range m.Sources {
				if m.SubPath.Text() != "" && mayProvide(p, c, source, m.SubPath.Text()) {
					report(source.StoreRef, m.SubPath, "through a subPath")
				}
			}
		}
		for _, source := range c.EnvFrom {
			report(source.StoreRef, source.At, "into variables")
		}
		for _, entry := range c.Env {
			report(entry.From, entry.From.At, "into a variable")
		}
	}
}

// mayProvide reports whether a subPath may come from one source of a volume.
func mayProvide(p *check.Pass, c *model.Process, source model.FileSource, subPath string) bool {
	files, _ := p.Projected(c, source)
	if _, ok := files[subPath]; ok || strings.Contains(subPath, "$(") {
		return true
	}
	return slices.ContainsFunc(source.Items, func(item fluxbuild.Value) bool {
		return model.Under(item.Get("path").Text(), subPath)
	})
}

func editedInPlace(configMap *fluxbuild.Object) bool {
	if configMap == nil || configMap.Release != nil {
		return false
	}
	nameStays := fluxbuild.Known(configMap.Name) && !versionedName.MatchString(configMap.Name)
	meantToStay := configMap.Get("immutable").True() || configMap.Annotation("reloader.stakater.com/ignore").True()
	hasData := configMap.Get("data").Exists() || configMap.Get("binaryData").Exists()
	return nameStays && hasData && !meantToStay
}

// restartsFor reports whether something may replace the pods when a ConfigMap changes.
func restartsFor(c *model.Process, configMap string) bool {
	if c.By.Type == fluxbuild.HelmReleaseType {
		added := slices.Concat(
			c.By.Get("spec", "postRenderers").Strings(""),
			c.By.Select("spec.commonMetadata.annotations.*"),
		)
		marksRollout := func(v fluxbuild.Value) bool { return rolloutMark.MatchString(v.Key() + v.Text()) }
		// Values that cannot be read may hold annotations.
		if c.Partial || slices.ContainsFunc(added, marksRollout) {
			return true
		}
	}
	for _, annotations := range c.Annotations {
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
func watchedForChanges(p *check.Pass) map[fluxbuild.ID]bool {
	watched := map[fluxbuild.ID]bool{}
	for _, r := range p.Releases() {
		all := r.Value("reloader.autoReloadAll")
		mayReloadAll := all.True() || !all.Known() || !r.ValuesKnown
		if r.Chart == "reloader" && mayReloadAll {
			watched[fluxbuild.ID{Target: r.InstallTarget}] = true
		}
	}
	reloadsAll := func(arg fluxbuild.Value) bool {
		return strings.TrimSuffix(arg.Text(), "=true") == "--auto-reload-all"
	}
	for _, c := range p.Processes() {
		if slices.ContainsFunc(c.Args, reloadsAll) {
			watched[fluxbuild.ID{Target: c.Target}] = true
		}
	}
	for _, o := range p.Objects {
		switch {
		case o.Type == "Canary.flagger.app":
			workload := o.Get("spec", "targetRef")
			watched[charts.Beside(o, workload.Get("kind").Text()+".apps", workload.Get("name").Text())] = true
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
