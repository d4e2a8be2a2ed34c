package model

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// An appTemplate is a release of bjw-s's app-template chart, from version 2 on.
type appTemplate struct {
	*charts.Release
}

func appTemplateProcesses(r *charts.Release) []*Process {
	t := appTemplate{r}
	var processes []*Process
	for _, name := range t.Values.Get("controllers").Keys() {
		controller := t.Values.Get("controllers", name)
		for _, group := range []string{"initContainers", "containers"} {
			for _, containerName := range controller.Get(group).Keys() {
				if container := controller.Get(group, containerName); !Disabled(controller) && !Disabled(container) {
					c := t.process(controller, container)
					t.addPersistence(c, name, containerName)
					processes = append(processes, c)
				}
			}
		}
	}
	return processes
}

func (t appTemplate) process(controller, container fluxbuild.Value) *Process {
	c := processOf(t.Release)
	c.image = container.Get("image", "repository").Text()
	c.tag, _, _ = strings.Cut(container.Get("image", "tag").Text(), "@")
	c.Command, c.Args = ItemsOrOne(container.Get("command")), ItemsOrOne(container.Get("args"))
	c.WorkingDir = container.Get("workingDir").Text()
	c.Lasting = !strings.HasSuffix(controller.Get("type").Text(), "job")
	c.Annotations = []fluxbuild.Value{controller.Get("annotations"), controller.Get("pod", "annotations"),
		t.Values.Get("defaultPodOptions", "annotations"), t.Values.Get("global", "annotations")}
	c.Partial = c.Partial ||
		slices.ContainsFunc(controller.Get("defaultContainerOptions").Keys(), shapesProcess.MatchString)

	if env := container.Get("env"); env.Type() == fluxbuild.List {
		c.addEnvList(env)
	} else {
		c.addEnvMap(container.Get("env"))
	}
	for _, item := range container.Get("envFrom").Items() {
		source := EnvSource{prefix: item.Get("prefix").Text()}
		switch {
		case item.Get("configMapRef").Exists():
			reference := item.Get("configMapRef")
			source.StoreRef = t.ref("ConfigMap", reference.Get("name"), reference.Get("identifier"))
		case item.Get("secretRef").Exists():
			source.StoreRef = t.ref("Secret", item.Get("secretRef", "name"), item.Get("secretRef", "identifier"))
		case item.Get("configMap").Exists():
			source.StoreRef = t.ref("ConfigMap", item.Get("configMap"), item.Get("configMap"))
		default:
			source.StoreRef = t.ref("Secret", item.Get("secret"), item.Get("secret"))
		}
		c.EnvFrom = append(c.EnvFrom, source)
	}
	return c
}

// ItemsOrOne returns a list's items, or a text as the only one.
func ItemsOrOne(v fluxbuild.Value) []fluxbuild.Value {
	if v.Text() != "" {
		return []fluxbuild.Value{v}
	}
	return v.Items()
}

var releaseNameAction = regexp.MustCompile(`\{\{-?\s*\$?\.Release\.Name\s*-?\}\}`)

// ref resolves a reference to one of the chart's own stores, by identifier or by the name that it gets, or to any
// other.
func (t appTemplate) ref(kind string, name, identifier fluxbuild.Value) StoreRef {
	ref := StoreRef{Kind: kind, Name: releaseNameAction.ReplaceAllLiteralString(name.Text(), t.HelmName), At: name}
	section, field := "configMaps", "data"
	if kind == "Secret" {
		section, field = "secrets", "stringData"
	}
	ids := []string{identifier.Text(), strings.TrimPrefix(ref.Name, t.HelmName+"-")}
	// From version 4 the only one of its kind has the release's own name.
	if only := t.Values.Get(section).Keys(); len(only) == 1 && ref.Name == t.HelmName {
		ids = append(ids, only[0])
	}
	for _, id := range ids {
		own := t.Values.Get(section, id)
		meansOwnStore := id == identifier.Text() || id != ref.Name
		if own.Exists() && !Disabled(own) && meansOwnStore {
			return StoreRef{Kind: kind, At: name, inline: own.Get(field)}
		}
	}
	return ref
}

func (t appTemplate) addPersistence(c *Process, controller, container string) {
	for _, name := range t.Values.Get("persistence").Keys() {
		volume := t.Values.Get("persistence", name)
		if Disabled(volume) {
			continue
		}
		var sources []FileSource
		switch kind := volume.Get("type").Text(); kind {
		case "configMap", "secret":
			ref := t.ref(strings.ToUpper(kind[:1])+kind[1:], volume.Get("name"), volume.Get("identifier"))
			sources = []FileSource{{ref, volume.Get("items").Items()}}
		case "custom":
			sources = fileSourcesOf(volume.Get("volumeSpec"))
		}
		global := volume.Get("globalMounts")
		if !global.Exists() && !volume.Get("advancedMounts").Exists() {
			c.Mounts = append(c.Mounts, Mount{Path: "/" + name, Sources: sources})
		}
		advanced := volume.Get("advancedMounts", controller, container)
		for _, item := range slices.Concat(global.Items(), advanced.Items()) {
			m := Mount{cmp.Or(item.Get("path").Text(), "/"+name), item.Get("subPath"), sources}
			if item.Get("subPathExpr").Exists() {
				m.SubPath = item.Get("subPathExpr")
			}
			c.Mounts = append(c.Mounts, m)
		}
	}
}
