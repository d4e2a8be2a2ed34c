package model

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/check/words"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/imagename"
)

// A Process is a container as its program sees it, whether a workload spells it out or a well-known chart makes it.
// It holds references only, which [Pass.environment] and [Pass.filesOf] follow for the few programs that rules read.
type Process struct {
	// By is the workload or the release, and target and namespace say where the pod runs.
	By                *fluxbuild.Object
	Target, Namespace string
	// Values is set for the program that a chart is made for, and holds that chart's values.
	Values fluxbuild.Value

	image, tag    string
	Command, Args []fluxbuild.Value
	WorkingDir    string
	Env           []EnvEntry
	EnvFrom       []EnvSource
	Mounts        []Mount
	// Annotations holds those of the workload and of its pods.
	Annotations []fluxbuild.Value
	// Lasting is set if the pod runs until it is replaced.
	Lasting bool
	// Partial is set if something unseen may add arguments, variables or files.
	Partial bool
}

// A StoreRef names a ConfigMap or a Secret in the pod's namespace, or holds the data of one that a chart makes.
type StoreRef struct {
	Kind, Name string
	At         fluxbuild.Value
	inline     fluxbuild.Value
}

// RefTo refers to the ConfigMap or the Secret that a value names.
func RefTo(kind string, name fluxbuild.Value) StoreRef {
	return StoreRef{Kind: kind, Name: name.Text(), At: name}
}

// An EnvEntry is one variable. Its value is written in place, or stands under a key of a store.
type EnvEntry struct {
	Name      string
	At, Value fluxbuild.Value
	From      StoreRef
	key       string
}

// An EnvSource makes a variable of each key of a store.
type EnvSource struct {
	StoreRef
	prefix string
}

// A Mount is a volume at a path. One without sources, such as a claim, may hold anything.
type Mount struct {
	Path    string
	SubPath fluxbuild.Value
	Sources []FileSource
}

// A FileSource makes a file of each key of a store, or of those that items lists.
type FileSource struct {
	StoreRef
	Items []fluxbuild.Value
}

func (c *Cluster) findProcesses() []*Process {
	var processes []*Process
	for _, w := range c.Workloads() {
		volumes := volumesByName(w.pod().Get("volumes"))
		for _, container := range w.containers() {
			image := imagename.Split(container.Get("image").Text())
			p := &Process{
				By: w.Object, Target: w.Target, Namespace: w.Namespace,
				image: image.Repository, tag: image.Tag,
				Command: container.Get("command").Items(), Args: container.Get("args").Items(),
				WorkingDir: container.Get("workingDir").Text(),
				Annotations: []fluxbuild.Value{
					w.Get("metadata", "annotations"),
					w.template.Get("metadata", "annotations"),
				},
				Lasting: w.Group == "apps",
			}
			p.addEnvList(container.Get("env"))
			p.addEnvFrom(container.Get("envFrom"))
			p.addMounts(container.Get("volumeMounts"), volumes)
			processes = append(processes, p)
		}
	}
	for _, r := range c.Releases() {
		processes = append(processes, processesOfChart(r)...)
	}
	for _, p := range processes {
		p.Partial = p.Partial || slices.ContainsFunc(p.Annotations, asksForInjection)
	}
	return processes
}

// Runs reports whether the image's name ends in one of some paths.
func (c *Process) Runs(images ...string) bool {
	return slices.ContainsFunc(images, func(image string) bool {
		return c.image == image || strings.HasSuffix(c.image, "/"+image)
	})
}

// Wrapped reports whether a command other than the program starts first, which may set anything.
func (c *Process) Wrapped() bool {
	return len(c.Command) > 0 && !strings.HasPrefix(path.Base(c.image), path.Base(c.Command[0].Text()))
}

var versionTag = regexp.MustCompile(`^v?(\d+)\.(\d+)`)

// Version returns the first two numbers of the image's tag, or nil.
func (c *Process) Version() []int {
	match := versionTag.FindStringSubmatch(c.tag)
	if match == nil {
		return nil
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	return []int{major, minor}
}

// Arguments lists what follows the program's name.
func (c *Process) Arguments() []fluxbuild.Value {
	return slices.Concat(c.Command[min(1, len(c.Command)):], c.Args)
}

// injectorDomains are the prefixes of the annotations with which a pod asks a webhook for secrets.
var injectorDomains = strings.Fields(`vault.hashicorp.com openbao.org vault.security.banzaicloud.io
	secrets-webhook.security.bank-vaults.io`)

// asksForInjection reports whether some annotations ask a webhook to add to a pod. By convention, the name of such an
// annotation has the word "inject".
func asksForInjection(annotations fluxbuild.Value) bool {
	for key, value := range annotations.Fields() {
		domain, _, _ := strings.Cut(key, "/")
		asks := slices.Contains(injectorDomains, domain) || words.Has(key, "inject", "injection", "injector")
		if asks && value.Text() != "false" && value.Text() != "disabled" {
			return true
		}
	}
	return false
}

// Beside names an object in the process's namespace.
func (c *Process) Beside(objectType, name string) fluxbuild.ID {
	return fluxbuild.ID{Target: c.Target, Type: objectType, Namespace: c.Namespace, Name: name}
}

// addEnv adds a variable that is written as its value, as a container's entry, or as the inside of a valueFrom.
func (c *Process) addEnv(name string, at, definition fluxbuild.Value) {
	entry := EnvEntry{Name: name, At: at, Value: definition}
	if definition.Type() == fluxbuild.Map {
		entry.Value = definition.Get("value")
		if definition.Get("valueFrom").Exists() {
			definition = definition.Get("valueFrom")
		}
		if reference := definition.Get("configMapKeyRef"); reference.Exists() {
			entry.From, entry.key = RefTo("ConfigMap", reference.Get("name")), reference.Get("key").Text()
		} else if reference := definition.Get("secretKeyRef"); reference.Exists() {
			entry.From, entry.key = RefTo("Secret", reference.Get("name")), reference.Get("key").Text()
		}
	}
	c.Env = append(c.Env, entry)
}

func (c *Process) addEnvList(list fluxbuild.Value) {
	c.Partial = c.Partial || list.Type() == fluxbuild.String
	for _, item := range list.Items() {
		name := item.Get("name")
		c.Partial = c.Partial || !name.Exists()
		c.addEnv(name.Text(), name, item)
	}
}

func (c *Process) addEnvMap(variables fluxbuild.Value) {
	c.Partial = c.Partial || variables.Type() == fluxbuild.String
	for _, name := range variables.Keys() {
		c.addEnv(name, variables.Get(name), variables.Get(name))
	}
}

func (c *Process) addEnvFrom(list fluxbuild.Value) {
	c.Partial = c.Partial || list.Type() == fluxbuild.String
	for _, item := range list.Items() {
		source := EnvSource{RefTo("Secret", item.Get("secretRef", "name")), item.Get("prefix").Text()}
		if name := item.Get("configMapRef", "name"); name.Exists() {
			source.StoreRef = RefTo("ConfigMap", name)
		}
		c.EnvFrom = append(c.EnvFrom, source)
	}
}

func (c *Process) addMounts(list fluxbuild.Value, volumes map[string][]FileSource) {
	for _, item := range list.Items() {
		m := Mount{item.Get("mountPath").Text(), item.Get("subPath"), volumes[item.Get("name").Text()]}
		if item.Get("subPathExpr").Exists() {
			m.SubPath = item.Get("subPathExpr")
		}
		c.Mounts = append(c.Mounts, m)
	}
}

func volumesByName(list fluxbuild.Value) map[string][]FileSource {
	volumes := map[string][]FileSource{}
	for _, volume := range list.Items() {
		volumes[volume.Get("name").Text()] = fileSourcesOf(volume)
	}
	return volumes
}

// fileSourcesOf reads a volume. What is neither a ConfigMap nor a Secret gives a source without a name.
func fileSourcesOf(volume fluxbuild.Value) []FileSource {
	var sources []FileSource
	for _, part := range volume.Select("projected.sources.*") {
		sources = append(sources, fileSourcesOf(part)...)
	}
	switch configMap, secret := volume.Get("configMap"), volume.Get("secret"); {
	case len(sources) > 0:
		return sources
	case configMap.Exists():
		return []FileSource{{RefTo("ConfigMap", configMap.Get("name")), configMap.Get("items").Items()}}
	case secret.Get("secretName").Exists():
		return []FileSource{{RefTo("Secret", secret.Get("secretName")), secret.Get("items").Items()}}
	default:
		return []FileSource{{RefTo("Secret", secret.Get("name")), secret.Get("items").Items()}}
	}
}

// LiteralIn reports whether a text reaches the program as it stands: no part is unknown, or left for Helm, the kubelet
// or the program to fill in.
func LiteralIn(text string) bool {
	return fluxbuild.Known(text) && !strings.Contains(text, "{{") && !strings.Contains(text, "$")
}
