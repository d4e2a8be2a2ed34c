package fluxbuild

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/imagename"
)

var (
	strictGate        = regexp.MustCompile(`StrictPostBuildSubstitutions=(true|false)`)
	operatorManifests = regexp.MustCompile(`flux-operator-manifests:v0\.(\d+)\.`)
	release           = regexp.MustCompile(`^[~=v]*(\d+)\.(\d+)`)
)

// isStrict reports whether a cluster's Flux fails on an undefined variable. It does from Flux 2.9, which has
// kustomize-controller 1.9, unless a feature gate says otherwise. declared is the entry point's FluxInstance, if any.
func isStrict(x *Index, declared Value) bool {
	type evidence struct {
		settings    Value
		version     string
		strictMajor int
	}
	var found []evidence
	for _, o := range x.OfType("Deployment.apps") {
		if o.Name == "kustomize-controller" && o.Target == "" {
			container := o.Get("spec", "template", "spec", "containers").Index(0)
			found = append(found, evidence{container, imagename.Split(container.Get("image").Text()).Tag, 1})
		}
	}
	for _, o := range x.OfType(GitRepositoryType, "OCIRepository."+SourceGroup) {
		address := addressOf(o.Get("spec", "url").Text())
		if strings.HasSuffix(address, "/fluxcd/flux2") || strings.HasSuffix(address, "/flux-manifests") {
			found = append(found, evidence{version: revisionOf(o.Get()), strictMajor: 2})
		}
	}
	instances := []Value{declared}
	for _, o := range x.OfType(KustomizationType) {
		// A Flux that still serves these versions is older than strict mode.
		if strings.HasPrefix(o.Version, "v1beta") {
			return false
		}
		if patches := o.Get("spec", "patches"); len(patches.Strings("StrictPostBuildSubstitutions")) > 0 {
			found = append(found, evidence{settings: patches})
		}
	}
	for _, o := range x.OfType(FluxInstanceType, HelmReleaseType) {
		instances = slices.Insert(instances, 0, o.Spec(), o.Get("spec", "values", "instance"))
		if settings := o.Get("spec", "values", "kustomizeController"); settings.Exists() {
			found = append(found, evidence{settings, settings.Get("tag").Text(), 1})
		}
	}
	for _, instance := range instances {
		if instance.Get("distribution").Exists() || instance.Get("sync").Exists() {
			found = append(found, evidence{instance, instance.Get("distribution", "version").Text(), 2})
		}
	}
	for _, e := range found {
		for _, setting := range e.settings.Strings("StrictPostBuildSubstitutions") {
			if match := strictGate.FindStringSubmatch(setting.Text()); match != nil {
				return match[1] == "true"
			}
		}
	}
	for _, e := range found {
		// The operator's manifests have Flux 2.9 from their version 0.53.
		manifests := e.settings.Get("distribution", "artifact").Text()
		if match := operatorManifests.FindStringSubmatch(manifests); match != nil {
			if minor, _ := strconv.Atoi(match[1]); minor < 53 {
				return false
			}
		}
		if match := release.FindStringSubmatch(e.version); match != nil {
			major, _ := strconv.Atoi(match[1])
			minor, _ := strconv.Atoi(match[2])
			return major > e.strictMajor || major == e.strictMajor && minor >= 9
		}
	}
	return true
}
