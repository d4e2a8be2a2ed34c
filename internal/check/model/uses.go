package model

import (
	"cmp"
	"slices"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// A Use is an object's need for a ConfigMap or a Secret.
type Use struct {
	By    *fluxbuild.Object
	Store fluxbuild.ID
	// Name is where the store is named, and keys are the keys that must be in it.
	Name fluxbuild.Value
	Keys []fluxbuild.Value
	// DefaultKey is needed if no key is written.
	DefaultKey string
	// Optional is set if the user does without it.
	Optional, MayBeOptional bool
	// ForPulling is set for a Secret that opens a registry.
	ForPulling bool
	// Unmounted is set for a volume that no container mounts, which the kubelet passes over.
	Unmounted bool
}

// A usePattern says where an object of some type refers to a store: at path, under the field name, with its keys at
// keys.
type usePattern struct{ kind, path, name, keys string }

var (
	volumeUses = []usePattern{
		{"ConfigMap", "configMap", "name", "items.*.key"},
		{"Secret", "secret", "secretName", "items.*.key"},
		{"ConfigMap", "projected.sources.*.configMap", "name", "items.*.key"},
		{"Secret", "projected.sources.*.secret", "name", "items.*.key"},
	}
	containerUses = []usePattern{
		{"ConfigMap", "env.*.valueFrom.configMapKeyRef", "name", "key"},
		{"Secret", "env.*.valueFrom.secretKeyRef", "name", "key"},
		{"ConfigMap", "envFrom.*.configMapRef", "name", ""},
		{"Secret", "envFrom.*.secretRef", "name", ""},
	}
)

func usesIn(by *fluxbuild.Object, within fluxbuild.Value, patterns []usePattern) []Use {
	var uses []Use
	for _, pattern := range patterns {
		for _, reference := range within.Select(pattern.path) {
			name := reference.Get(pattern.name)
			u := Use{
				By:       by,
				Store:    charts.Beside(by, cmp.Or(pattern.kind, reference.Get("kind").Text()), name.Text()),
				Name:     name,
				Optional: switchedOn(reference.Get("optional"), false) != Never,
			}
			if pattern.keys != "" {
				u.Keys = reference.Select(pattern.keys)
			}
			if pattern.keys == "valuesKey" && len(u.Keys) == 0 {
				u.DefaultKey = "values.yaml"
			}
			if name.Text() != "" && by.Namespace != "" {
				uses = append(uses, u)
			}
		}
	}
	return uses
}

func usesOfVolumes(w Workload) []Use {
	var uses []Use
	for _, volume := range w.pod().Get("volumes").Items() {
		mayMountIt := func(container fluxbuild.Value) bool {
			mounts := container.Get("volumeMounts")
			return !mounts.Known() || slices.ContainsFunc(mounts.Select("*.name"), volume.Get("name").Equal)
		}
		for _, u := range usesIn(w.Object, volume, volumeUses) {
			u.Unmounted = !slices.ContainsFunc(w.containers(), mayMountIt)
			uses = append(uses, u)
		}
	}
	return uses
}

// pullSecretsIn reads a pod's spec or a ServiceAccount. The kubelet tries to pull without a Secret that is missing.
func pullSecretsIn(by *fluxbuild.Object, within fluxbuild.Value) []Use {
	uses := usesIn(by, within, []usePattern{{"Secret", "imagePullSecrets.*", "name", ""}})
	for i := range uses {
		uses[i].ForPulling, uses[i].MayBeOptional = true, true
	}
	return uses
}

// Uses lists what the cluster's workloads, releases and Kustomizations read. The keys that open a source or decrypt it
// are left out, since they cannot be in git.
func (c *Cluster) Uses() []Use {
	var uses []Use
	for _, w := range c.Workloads() {
		uses = append(uses, usesOfVolumes(w)...)
		for _, container := range w.containers() {
			uses = append(uses, usesIn(w.Object, container, containerUses)...)
		}
		uses = append(uses, pullSecretsIn(w.Object, w.pod())...)
	}
	for _, o := range c.OfType("ServiceAccount") {
		uses = append(uses, pullSecretsIn(o, o.Get())...)
	}
	for _, r := range c.Releases() {
		uses = append(uses, usesIn(r.Object, r.Spec(), []usePattern{{"", "valuesFrom.*", "name", "valuesKey"}})...)
		for _, name := range r.SecretNames() {
			secret := fluxbuild.ID{
				Target: r.InstallTarget, Type: "Secret", Namespace: r.InstallNamespace, Name: name.Text(),
			}
			uses = append(uses, Use{By: r.Object, Store: secret, Name: name})
		}
	}
	for _, p := range c.Processes() {
		if p.By.Type == fluxbuild.HelmReleaseType && !p.Values.Exists() {
			uses = append(uses, p.uses()...)
		}
	}
	for _, k := range c.Kustomizations {
		uses = append(uses, usesIn(k.Object, k.Spec(), []usePattern{{"", "postBuild.substituteFrom.*", "name", ""}})...)
	}
	return uses
}

// uses lists what a container of a chart mounts or reads as a whole, other than what the chart makes.
func (c *Process) uses() []Use {
	var refs []StoreRef
	for _, source := range c.EnvFrom {
		refs = append(refs, source.StoreRef)
	}
	for _, m := range c.Mounts {
		for _, source := range m.Sources {
			refs = append(refs, source.StoreRef)
		}
	}
	var uses []Use
	for _, ref := range refs {
		if ref.Name != "" && LiteralIn(ref.Name) && !ref.inline.Exists() {
			// Whether it is optional is not kept, so it holds nothing up.
			uses = append(uses, Use{By: c.By, Store: c.Beside(ref.Kind, ref.Name), Name: ref.At, MayBeOptional: true})
		}
	}
	return uses
}
