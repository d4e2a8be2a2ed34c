package model

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// UnseenPods doubts that all the pods of a namespace are known.
func (c *Cluster) UnseenPods(space SpaceID) fluxbuild.Doubt {
	for _, o := range c.makers().resources[space] {
		if o.Group != "postgresql.cnpg.io" && o.Group != volsyncGroup {
			return fluxbuild.Unless("it is meant for the pods of %s", o.ID)
		}
	}
	mayHaveMore := c.MayBeUnseen("Deployment", space.Name) || c.makers().deploys
	return fluxbuild.Unless("it is meant for pods that could not be checked").If(mayHaveMore)
}

// UnseenPlacement doubts that pods run wherever their own spec allows.
func (c *Cluster) UnseenPlacement(s *PodSet) fluxbuild.Doubt {
	if namespace := c.Find(fluxbuild.ID{Target: s.Target, Type: "Namespace", Name: s.Namespace}); namespace != nil {
		for _, key := range namespace.Get("metadata", "annotations").Keys() {
			if strings.HasSuffix(key, "/node-selector") || strings.HasSuffix(key, "/defaultTolerations") {
				return fluxbuild.Unless("the annotation %s of a namespace keeps them apart", key)
			}
		}
	}
	w := Workload{s.By, s.By.Get(templatePaths[s.By.Type]...)}
	if w.pod().Get("runtimeClassName").Exists() {
		return fluxbuild.Unless("a RuntimeClass keeps them apart")
	}
	if policy := c.policyFor(fluxbuild.ID{Target: s.Target, Type: s.Kind}); policy != nil {
		return fluxbuild.Unless("%s keeps them apart", policy.ID)
	}
	return fluxbuild.Doubt{}
}

// Exemption doubts that Pod Security applies to a workload. The API server's configuration may exempt a namespace or a
// RuntimeClass, whatever the namespace's labels.
func (c *Cluster) Exemption(w Workload) fluxbuild.Doubt {
	if w.pod().Get("runtimeClassName").Exists() {
		return fluxbuild.Unless("the API server exempts its RuntimeClass")
	}
	listsIt := func(file string) bool {
		text, _ := c.Repository.Text(file)
		_, exemptions, _ := strings.Cut(text.Text(), "exemptions:")
		return strings.Contains(text.Text(), "PodSecurity") && hasName(exemptions, w.Namespace)
	}
	isSettings := func(file string) bool { return strings.Contains(file, ".yaml") || strings.Contains(file, ".yml") }
	// Distributions exempt kube-system.
	mayBeExempt := w.Namespace == "kube-system" ||
		slices.ContainsFunc(c.Repository.Files(), func(file string) bool { return isSettings(file) && listsIt(file) })
	return fluxbuild.Unless("the API server exempts that namespace").If(mayBeExempt)
}
