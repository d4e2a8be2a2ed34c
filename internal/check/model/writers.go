package model

import (
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

const volsyncGroup = "volsync.backube"

// A script is a text in the cluster with which a pod may write objects: commands, or manifests for them to apply.
type script struct {
	in   *fluxbuild.Object
	text string
}

var writingCommand = regexp.MustCompile(`(?s)kubectl\b.*\b(?:create|apply|patch|replace)\b|apiVersion"?:|/namespaces/`)

func (c *Cluster) findScripts() []script {
	var scripts []script
	add := func(in *fluxbuild.Object, within fluxbuild.Value) {
		var parts []string
		for _, sign := range []string{"kubectl", "apiVersion:", "/namespaces/"} {
			for _, v := range within.Strings(sign) {
				parts = append(parts, v.Text())
			}
		}
		// A command may be a list of words, or take the name from a variable.
		if len(parts) > 0 && in.Type != "ConfigMap" && in.Type != fluxbuild.HelmReleaseType {
			parts = parts[:1]
			for _, v := range within.Strings("") {
				if !strings.Contains(v.Path(), "Ref.") {
					parts = append(parts, v.Text())
				}
			}
		}
		if text := strings.Join(parts, " "); writingCommand.MatchString(text) {
			scripts = append(scripts, script{in, strings.ToLower(text)})
		}
	}
	for _, w := range c.Workloads() {
		for _, container := range w.containers() {
			add(w.Object, container)
		}
	}
	for _, o := range c.OfType("ConfigMap") {
		// Dashboards, a release's values and the settings of many programs have such words too.
		for key, text := range o.Get("data").Fields() {
			if !strings.HasSuffix(key, ".json") && !strings.Contains(key, "values") {
				add(o, text)
			}
		}
	}
	for _, r := range c.Releases() {
		if !r.Rendered() && len(r.Values.Strings("kubectl")) > 0 {
			add(r.Object, r.Values)
		}
	}
	return scripts
}

// hasName reports whether a name stands in a text, other than as a part of a longer one.
func hasName(text, name string) bool {
	isSeparator := func(r rune) bool { return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789-._", r) }
	return strings.Contains(text, name) && slices.Contains(strings.FieldsFunc(text, isSeparator), name)
}

// scriptFor returns the holder of a script that names an object and its kind.
func (c *Cluster) scriptFor(id fluxbuild.ID) *fluxbuild.Object {
	kind := strings.ToLower(kindOf(id))
	for _, s := range c.scripts() {
		namesKind := hasName(s.text, kind) || hasName(s.text, resourceOf(id))
		if s.in.Target == id.Target && s.in.ID != id && namesKind && hasName(s.text, id.Name) {
			return s.in
		}
	}
	return nil
}

// generatorOf returns an object with a template that may be that of another.
func (c *Cluster) generatorOf(id fluxbuild.ID) *fluxbuild.Object {
	for _, o := range c.makers().generators {
		// A ResourceSet is read more closely elsewhere.
		if o.Target != id.Target || o.Group == "fluxcd.controlplane.io" {
			continue
		}
		templates := []fluxbuild.Value{o.Get()}
		if strings.HasSuffix(o.Group, "kyverno.io") {
			templates = slices.Concat(o.Select("spec.rules.*.generate"), o.Select("spec.generate"))
		}
		for _, template := range templates {
			namesKind := len(template.Strings(kindOf(id))) > 0 || len(template.Strings(resourceOf(id))) > 0
			isTemplated := slices.ContainsFunc(template.Strings("{"), func(v fluxbuild.Value) bool {
				return v.Key() == "name"
			})
			anyName := id.Name == "" || isTemplated || template.Get("cloneList").Exists()
			if namesKind && (anyName || len(template.Strings(id.Name)) > 0) {
				return o
			}
		}
	}
	return nil
}

// resourceNaming returns a custom resource that croft does not follow, and that has an object's very name in its spec,
// or if byOwnName is set as its own. Whether its operator reads or writes that object cannot be told.
func (c *Cluster) resourceNaming(id fluxbuild.ID, byOwnName bool) *fluxbuild.Object {
	if isOfFlux(id) || id.Name == "" {
		return nil
	}
	for _, o := range c.Objects {
		isPush := strings.HasSuffix(o.Kind, "PushSecret")
		isFollowed := o.Group == "postgresql.cnpg.io" || o.Group == volsyncGroup
		if o.Target != id.Target || isFollowed || !isOperated(o) && !isPush {
			continue
		}
		holds := func(name string) bool {
			return slices.ContainsFunc(o.Spec().Strings(name), func(v fluxbuild.Value) bool {
				return v.Text() == name && (!isPush || v.Key() == "remoteKey")
			})
		}
		isNamesake := byOwnName && !isPush && o.Name == id.Name
		if !isNamesake && !holds(id.Name) || c.makesKnownStore(o, id) {
			continue
		}
		// Kustomize stamps a namespace on cluster-wide objects too.
		reachesAll := o.Namespace == "" || isPush || strings.HasPrefix(o.Kind, "Cluster")
		if reachesAll || fluxbuild.MayEqual(o.Namespace, id.Namespace) || holds(id.Namespace) {
			return o
		}
	}
	return nil
}

// makesKnownStore reports whether croft has read from an object where it puts a store of some name.
func (c *Cluster) makesKnownStore(o *fluxbuild.Object, id fluxbuild.ID) bool {
	return slices.ContainsFunc(c.Stores(), func(s *fluxbuild.Store) bool {
		return s.Maker == o && (s.Name == id.Name || o.Name == id.Name)
	})
}

// copiers are parts of the names of the programs that copy ConfigMaps and Secrets to other namespaces.
var copiers = []string{"reflector", "replicator", "kubed", "config-syncer", "secret-sync", "secret-copier"}

// copierOf returns a program that may copy a store from one that a chart or a person makes elsewhere. One that is in
// git says for itself whether it is copied.
func (c *Cluster) copierOf(id fluxbuild.ID) *fluxbuild.Object {
	isSeen := func(s *fluxbuild.Store) bool { return s.Type == id.Type && s.Name == id.Name }
	if id.Type != "Secret" && id.Type != "ConfigMap" {
		return nil
	}
	for _, o := range c.OfType(fluxbuild.HelmReleaseType, "Deployment.apps") {
		// Flux's image-reflector-controller only lists the tags of images.
		isCopier := charts.ContainsAnyOf(o.Name, copiers) && !strings.Contains(o.Name, "image-reflector")
		if o.Target == id.Target && isCopier && !slices.ContainsFunc(c.Stores(), isSeen) {
			return o
		}
	}
	return nil
}

// permittedWriter returns a workload or a release whose account is given one of some verbs on an object. A right in all
// namespaces counts only for a job, since most operators have one and write only what they are asked to.
func (c *Cluster) permittedWriter(id fluxbuild.ID, verbs ...string) *fluxbuild.Object {
	const group = ".rbac.authorization.k8s.io"
	for _, binding := range c.OfType("RoleBinding"+group, "ClusterRoleBinding"+group) {
		isLocal := binding.Kind == "RoleBinding"
		if binding.Target != id.Target || isLocal && !fluxbuild.MayEqual(binding.Namespace, id.Namespace) {
			continue
		}
		reference := binding.Get("roleRef")
		role := fluxbuild.ID{
			Target: id.Target, Type: reference.Get("kind").Text() + group, Name: reference.Get("name").Text(),
		}
		if reference.Get("kind").Text() == "Role" {
			role.Namespace = binding.Namespace
		}
		if o := c.Find(role); o == nil || !allows(o, id, verbs) {
			continue
		}
		for _, subject := range binding.Get("subjects").Items() {
			if user := c.userOf(binding.Refer("ServiceAccount", subject), !isLocal); user != nil {
				return user
			}
		}
	}
	return nil
}

// allows reports whether a role names an object's resource. One for all resources says nothing of its purpose.
func allows(role *fluxbuild.Object, id fluxbuild.ID, verbs []string) bool {
	return slices.ContainsFunc(role.Select("rules.*"), func(rule fluxbuild.Value) bool {
		names := ScalarsOf(rule.Get("resourceNames"))
		writes := slices.ContainsFunc(ScalarsOf(rule.Get("verbs")), func(verb string) bool {
			return verb == "*" || slices.Contains(verbs, verb)
		})
		coversName := len(names) == 0 || slices.Contains(names, id.Name)
		return writes && coversName && slices.Contains(ScalarsOf(rule.Get("resources")), resourceOf(id))
	})
}

// userOf returns a workload or a release that runs with a ServiceAccount.
func (c *Cluster) userOf(account fluxbuild.ID, onlyJobs bool) *fluxbuild.Object {
	for _, w := range c.Workloads() {
		usesIt := w.pod().Get("serviceAccountName").Text() == account.Name && w.Namespace == account.Namespace
		if usesIt && (!onlyJobs || w.Group == "batch") {
			return w.Object
		}
	}
	for _, r := range c.Releases() {
		mayUseIt := r.InstallNamespace == account.Namespace &&
			(r.HelmName == account.Name || len(r.Values.Strings(account.Name)) > 0)
		if mayUseIt && !onlyJobs && !r.Rendered() {
			return r.Object
		}
	}
	return nil
}
