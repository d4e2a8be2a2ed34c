package check

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/imagename"
)

// A process is a container as its program sees it, whether a workload spells it out or a well-known chart makes it.
// It holds references only, which [Pass.environment] and [Pass.filesOf] follow for the few programs that rules read.
type process struct {
	// by is the workload or the release, and target and namespace say where the pod runs.
	by                *fluxbuild.Object
	target, namespace string
	// values is set for the program that a chart is made for, and holds that chart's values.
	values fluxbuild.Value

	image, tag    string
	command, args []fluxbuild.Value
	workingDir    string
	env           []envEntry
	envFrom       []envSource
	mounts        []mount
	// annotations holds those of the workload and of its pods.
	annotations []fluxbuild.Value
	// lasting is set if the pod runs until it is replaced.
	lasting bool
	// partial is set if something unseen may add arguments, variables or files.
	partial bool
}

// A storeRef names a ConfigMap or a Secret in the pod's namespace, or holds the data of one that a chart makes.
type storeRef struct {
	kind, name string
	at         fluxbuild.Value
	inline     fluxbuild.Value
}

func refTo(kind string, name fluxbuild.Value) storeRef {
	return storeRef{kind: kind, name: name.Text(), at: name}
}

// An envEntry is one variable. Its value is written in place, or stands under a key of a store.
type envEntry struct {
	name      string
	at, value fluxbuild.Value
	from      storeRef
	key       string
}

// An envSource makes a variable of each key of a store.
type envSource struct {
	storeRef
	prefix string
}

// A mount is a volume at a path. One without sources, such as a claim, may hold anything.
type mount struct {
	path    string
	subPath fluxbuild.Value
	sources []fileSource
}

// A fileSource makes a file of each key of a store, or of those that items lists.
type fileSource struct {
	storeRef
	items []fluxbuild.Value
}

func (p *Pass) findProcesses() []*process {
	var processes []*process
	for _, w := range p.workloads() {
		volumes := volumesByName(w.pod().Get("volumes"))
		for _, container := range w.containers() {
			image := imagename.Split(container.Get("image").Text())
			c := &process{
				by: w.Object, target: w.Target, namespace: w.Namespace,
				image: image.Repository, tag: image.Tag,
				command: container.Get("command").Items(), args: container.Get("args").Items(),
				workingDir: container.Get("workingDir").Text(),
				annotations: []fluxbuild.Value{
					w.Get("metadata", "annotations"),
					w.template.Get("metadata", "annotations"),
				},
				lasting: w.Group == "apps",
			}
			c.addEnvList(container.Get("env"))
			c.addEnvFrom(container.Get("envFrom"))
			c.addMounts(container.Get("volumeMounts"), volumes)
			processes = append(processes, c)
		}
	}
	for _, r := range p.releases() {
		processes = append(processes, processesOfChart(r)...)
	}
	for _, c := range processes {
		c.partial = c.partial || c.annotated("inject") || c.annotated("vault")
	}
	return processes
}

// runs reports whether the image's name ends in one of some paths.
func (c *process) runs(images ...string) bool {
	return slices.ContainsFunc(images, func(image string) bool {
		return c.image == image || strings.HasSuffix(c.image, "/"+image)
	})
}

// wrapped reports whether a command other than the program starts first, which may set anything.
func (c *process) wrapped() bool {
	return len(c.command) > 0 && !strings.HasPrefix(path.Base(c.image), path.Base(c.command[0].Text()))
}

var versionTag = regexp.MustCompile(`^v?(\d+)\.(\d+)`)

// version returns the first two numbers of the image's tag, or nil.
func (c *process) version() []int {
	match := versionTag.FindStringSubmatch(c.tag)
	if match == nil {
		return nil
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	return []int{major, minor}
}

// arguments lists what follows the program's name.
func (c *process) arguments() []fluxbuild.Value {
	return slices.Concat(c.command[min(1, len(c.command)):], c.args)
}

func (c *process) annotated(part string) bool {
	return slices.ContainsFunc(c.annotations, func(annotations fluxbuild.Value) bool {
		return slices.ContainsFunc(annotations.Keys(), func(key string) bool { return strings.Contains(key, part) })
	})
}

func (c *process) beside(objectType, name string) fluxbuild.ID {
	return fluxbuild.ID{Target: c.target, Type: objectType, Namespace: c.namespace, Name: name}
}

// addEnv adds a variable that is written as its value, as a container's entry, or as the inside of a valueFrom.
func (c *process) addEnv(name string, at, definition fluxbuild.Value) {
	entry := envEntry{name: name, at: at, value: definition}
	if definition.Type() == fluxbuild.Map {
		entry.value = definition.Get("value")
		if definition.Get("valueFrom").Exists() {
			definition = definition.Get("valueFrom")
		}
		if reference := definition.Get("configMapKeyRef"); reference.Exists() {
			entry.from, entry.key = refTo("ConfigMap", reference.Get("name")), reference.Get("key").Text()
		} else if reference := definition.Get("secretKeyRef"); reference.Exists() {
			entry.from, entry.key = refTo("Secret", reference.Get("name")), reference.Get("key").Text()
		}
	}
	c.env = append(c.env, entry)
}

func (c *process) addEnvList(list fluxbuild.Value) {
	c.partial = c.partial || list.Type() == fluxbuild.String
	for _, item := range list.Items() {
		name := item.Get("name")
		c.partial = c.partial || !name.Exists()
		c.addEnv(name.Text(), name, item)
	}
}

func (c *process) addEnvMap(variables fluxbuild.Value) {
	c.partial = c.partial || variables.Type() == fluxbuild.String
	for _, name := range variables.Keys() {
		c.addEnv(name, variables.Get(name), variables.Get(name))
	}
}

func (c *process) addEnvFrom(list fluxbuild.Value) {
	c.partial = c.partial || list.Type() == fluxbuild.String
	for _, item := range list.Items() {
		source := envSource{refTo("Secret", item.Get("secretRef", "name")), item.Get("prefix").Text()}
		if name := item.Get("configMapRef", "name"); name.Exists() {
			source.storeRef = refTo("ConfigMap", name)
		}
		c.envFrom = append(c.envFrom, source)
	}
}

func (c *process) addMounts(list fluxbuild.Value, volumes map[string][]fileSource) {
	for _, item := range list.Items() {
		m := mount{item.Get("mountPath").Text(), item.Get("subPath"), volumes[item.Get("name").Text()]}
		if item.Get("subPathExpr").Exists() {
			m.subPath = item.Get("subPathExpr")
		}
		c.mounts = append(c.mounts, m)
	}
}

func volumesByName(list fluxbuild.Value) map[string][]fileSource {
	volumes := map[string][]fileSource{}
	for _, volume := range list.Items() {
		volumes[volume.Get("name").Text()] = fileSourcesOf(volume)
	}
	return volumes
}

// fileSourcesOf reads a volume. What is neither a ConfigMap nor a Secret gives a source without a name.
func fileSourcesOf(volume fluxbuild.Value) []fileSource {
	var sources []fileSource
	for _, part := range volume.Select("projected.sources.*") {
		sources = append(sources, fileSourcesOf(part)...)
	}
	switch configMap, secret := volume.Get("configMap"), volume.Get("secret"); {
	case len(sources) > 0:
		return sources
	case configMap.Exists():
		return []fileSource{{refTo("ConfigMap", configMap.Get("name")), configMap.Get("items").Items()}}
	case secret.Get("secretName").Exists():
		return []fileSource{{refTo("Secret", secret.Get("secretName")), secret.Get("items").Items()}}
	default:
		return []fileSource{{refTo("Secret", secret.Get("name")), secret.Get("items").Items()}}
	}
}

// literal reports whether a text reaches the program as it stands: no part is unknown, or left for Helm, the kubelet or
// the program to fill in.
func literal(text string) bool {
	return fluxbuild.Known(text) && !strings.Contains(text, "{{") && !strings.Contains(text, "$")
}
