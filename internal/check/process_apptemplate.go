package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// An appTemplate is a release of bjw-s's app-template chart, from version 2 on.
type appTemplate struct {
	*release
}

func appTemplateProcesses(r *release) []*process {
	t := appTemplate{r}
	var processes []*process
	for _, name := range t.values.Get("controllers").Keys() {
		controller := t.values.Get("controllers", name)
		for _, group := range []string{"initContainers", "containers"} {
			for _, containerName := range controller.Get(group).Keys() {
				if container := controller.Get(group, containerName); !disabled(controller) && !disabled(container) {
					c := t.process(controller, container)
					t.addPersistence(c, name, containerName)
					processes = append(processes, c)
				}
			}
		}
	}
	return processes
}

func (t appTemplate) process(controller, container fluxbuild.Value) *process {
	c := processOf(t.release)
	c.image = container.Get("image", "repository").Text()
	c.tag, _, _ = strings.Cut(container.Get("image", "tag").Text(), "@")
	c.command, c.args = itemsOrOne(container.Get("command")), itemsOrOne(container.Get("args"))
	c.workingDir = container.Get("workingDir").Text()
	c.lasting = !strings.HasSuffix(controller.Get("type").Text(), "job")
	c.annotations = []fluxbuild.Value{controller.Get("annotations"), controller.Get("pod", "annotations"),
		t.values.Get("defaultPodOptions", "annotations"), t.values.Get("global", "annotations")}
	c.partial = c.partial ||
		slices.ContainsFunc(controller.Get("defaultContainerOptions").Keys(), shapesProcess.MatchString)

	if env := container.Get("env"); env.Type() == fluxbuild.List {
		c.addEnvList(env)
	} else {
		c.addEnvMap(container.Get("env"))
	}
	for _, item := range container.Get("envFrom").Items() {
		source := envSource{prefix: item.Get("prefix").Text()}
		switch {
		case item.Get("configMapRef").Exists():
			reference := item.Get("configMapRef")
			source.storeRef = t.ref("ConfigMap", reference.Get("name"), reference.Get("identifier"))
		case item.Get("secretRef").Exists():
			source.storeRef = t.ref("Secret", item.Get("secretRef", "name"), item.Get("secretRef", "identifier"))
		case item.Get("configMap").Exists():
			source.storeRef = t.ref("ConfigMap", item.Get("configMap"), item.Get("configMap"))
		default:
			source.storeRef = t.ref("Secret", item.Get("secret"), item.Get("secret"))
		}
		c.envFrom = append(c.envFrom, source)
	}
	return c
}

func itemsOrOne(v fluxbuild.Value) []fluxbuild.Value {
	if v.Text() != "" {
		return []fluxbuild.Value{v}
	}
	return v.Items()
}

var releaseNameAction = regexp.MustCompile(`\{\{-?\s*\$?\.Release\.Name\s*-?\}\}`)

// ref resolves a reference to one of the chart's own stores, by identifier or by the name that it gets, or to any
// other.
func (t appTemplate) ref(kind string, name, identifier fluxbuild.Value) storeRef {
	ref := storeRef{kind: kind, name: releaseNameAction.ReplaceAllLiteralString(name.Text(), t.name), at: name}
	section, field := "configMaps", "data"
	if kind == "Secret" {
		section, field = "secrets", "stringData"
	}
	ids := []string{identifier.Text(), strings.TrimPrefix(ref.name, t.name+"-")}
	// From version 4 the only one of its kind has the release's own name.
	if only := t.values.Get(section).Keys(); len(only) == 1 && ref.name == t.name {
		ids = append(ids, only[0])
	}
	for _, id := range ids {
		own := t.values.Get(section, id)
		meansOwnStore := id == identifier.Text() || id != ref.name
		if own.Exists() && !disabled(own) && meansOwnStore {
			return storeRef{kind: kind, at: name, inline: own.Get(field)}
		}
	}
	return ref
}

func (t appTemplate) addPersistence(c *process, controller, container string) {
	for _, name := range t.values.Get("persistence").Keys() {
		volume := t.values.Get("persistence", name)
		if disabled(volume) {
			continue
		}
		var sources []fileSource
		switch kind := volume.Get("type").Text(); kind {
		case "configMap", "secret":
			ref := t.ref(strings.ToUpper(kind[:1])+kind[1:], volume.Get("name"), volume.Get("identifier"))
			sources = []fileSource{{ref, volume.Get("items").Items()}}
		case "custom":
			sources = fileSourcesOf(volume.Get("volumeSpec"))
		}
		global := volume.Get("globalMounts")
		if !global.Exists() && !volume.Get("advancedMounts").Exists() {
			c.mounts = append(c.mounts, mount{path: "/" + name, sources: sources})
		}
		advanced := volume.Get("advancedMounts", controller, container)
		for _, item := range slices.Concat(global.Items(), advanced.Items()) {
			m := mount{cmp.Or(item.Get("path").Text(), "/"+name), item.Get("subPath"), sources}
			if item.Get("subPathExpr").Exists() {
				m.subPath = item.Get("subPathExpr")
			}
			c.mounts = append(c.mounts, m)
		}
	}
}
