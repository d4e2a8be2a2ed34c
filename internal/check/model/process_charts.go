package model

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// Disabled reports whether a section of values is switched off.
func Disabled(values fluxbuild.Value) bool { return values.Get("enabled").Text() == "false" }

// processesOfChart lists the containers that a well-known chart makes of a release's values.
func processesOfChart(r *charts.Release) []*Process {
	if r.Rendered() {
		return nil
	}
	values := r.Values
	switch r.Chart {
	case "app-template":
		return appTemplateProcesses(r)
	case "oauth2-proxy":
		return []*Process{oauth2ProxyOfChart(r, values)}
	case "gatus":
		return []*Process{gatusOfChart(r, values)}
	case "grafana":
		return []*Process{grafanaOfChart(r, values)}
	case "kube-prometheus-stack", "victoria-metrics-k8s-stack":
		if !Disabled(values.Get("grafana")) {
			return []*Process{grafanaOfChart(r, values.Get("grafana"))}
		}
	}
	return nil
}

// shapesProcess matches the path of a value, or the text of a patch, that may change what a program is given.
var shapesProcess = regexp.MustCompile(`(?i)(^|[^\w-])(extra)?` +
	`(env(From\w*|ValueFrom|RenderSecret)?|args|command|volume\w*|persistence|configFile|existingConfig)\b`)

func processOf(r *charts.Release) *Process {
	changes := slices.Concat(r.Select("spec.valuesFrom.*.targetPath"), r.Get("spec", "postRenderers").Strings(""))
	return &Process{
		By: r.Object, Target: r.InstallTarget, Namespace: r.InstallNamespace, Lasting: true,
		Partial: !r.ValuesKnown || slices.ContainsFunc(changes, func(v fluxbuild.Value) bool {
			return shapesProcess.MatchString(v.Text()) || shapesProcess.MatchString(v.Path())
		}),
	}
}

func mainProcessOf(r *charts.Release, values fluxbuild.Value, image string) *Process {
	c := processOf(r)
	c.Values, c.image, c.tag = values, image, values.Get("image", "tag").Text()
	c.Annotations = []fluxbuild.Value{
		values.Get("annotations"),
		values.Get("podAnnotations"),
		values.Get("deploymentAnnotations"),
		values.Get("deployment", "annotations"),
	}
	c.Command = values.Get("command").Items()
	return c
}

func oauth2ProxyOfChart(r *charts.Release, values fluxbuild.Value) *Process {
	c := mainProcessOf(r, values, "oauth2-proxy")
	c.Args = values.Get("extraArgs").Items()
	c.addEnvList(values.Get("extraEnv"))
	c.addEnvFrom(values.Get("envFrom"))
	c.addMounts(values.Get("extraVolumeMounts"), volumesByName(values.Get("extraVolumes")))
	// Bitnami has a chart of the same name, with other values.
	bitnamiKeys := []string{"configuration", "extraEnvVars", "extraEnvVarsCM", "extraEnvVarsSecret"}
	c.Partial = c.Partial || slices.ContainsFunc(bitnamiKeys, func(key string) bool { return values.Get(key).Exists() })
	return c
}

func gatusOfChart(r *charts.Release, values fluxbuild.Value) *Process {
	c := mainProcessOf(r, values, "gatus")
	if values.Get("env").Type() == fluxbuild.List {
		c.addEnvList(values.Get("env"))
	} else {
		c.addEnvMap(values.Get("env"))
	}
	c.addEnvFrom(values.Get("envFrom"))
	// These make the chart read a store that has the release's full name. Other charts of this name have the last two.
	storeKeys := []string{"secrets", "externalConfigSecret", "extraEnv", "extraEnvFrom"}
	c.Partial = c.Partial || slices.ContainsFunc(storeKeys, func(key string) bool {
		return values.Get(key).Exists() && values.Get(key).Text() != "false"
	})
	if name := values.Get("externalConfigMap"); name.Text() != "" {
		c.Mounts = append(c.Mounts, Mount{Path: "/config", Sources: []FileSource{{StoreRef: RefTo("ConfigMap", name)}}})
		c.Partial = c.Partial || name.Text() == r.HelmName
	}
	return c
}

func grafanaOfChart(r *charts.Release, values fluxbuild.Value) *Process {
	c := mainProcessOf(r, values, "grafana")
	c.Namespace = cmp.Or(values.Get("namespaceOverride").Text(), c.Namespace)
	for _, key := range []string{"envRenderSecret", "envValueFrom", "env"} {
		c.addEnvMap(values.Get(key))
	}
	if name := values.Get("envFromSecret"); name.Text() != "" {
		c.EnvFrom = append(c.EnvFrom, EnvSource{StoreRef: RefTo("Secret", name)})
	}
	for _, item := range values.Get("envFromSecrets").Items() {
		c.EnvFrom = append(c.EnvFrom, EnvSource{RefTo("Secret", item.Get("name")), item.Get("prefix").Text()})
	}
	for _, item := range values.Get("envFromConfigMaps").Items() {
		c.EnvFrom = append(c.EnvFrom, EnvSource{RefTo("ConfigMap", item.Get("name")), item.Get("prefix").Text()})
	}
	mounts := slices.Concat(values.Get("extraConfigmapMounts").Items(), values.Get("extraSecretMounts").Items())
	for _, item := range mounts {
		source := FileSource{RefTo("Secret", item.Get("secretName")), item.Get("items").Items()}
		if item.Get("configMap").Exists() {
			source.StoreRef = RefTo("ConfigMap", item.Get("configMap"))
		}
		c.Mounts = append(c.Mounts, Mount{item.Get("mountPath").Text(), item.Get("subPath"), []FileSource{source}})
	}
	return c
}
