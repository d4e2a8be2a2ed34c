package check

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
)

func disabled(values fluxbuild.Value) bool { return values.Get("enabled").Text() == "false" }

// processesOfChart lists the containers that a well-known chart makes of a release's values.
func processesOfChart(r *release) []*process {
	values := r.values
	switch r.chart {
	case "app-template":
		return appTemplateProcesses(r)
	case "oauth2-proxy":
		return []*process{oauth2ProxyOfChart(r, values)}
	case "gatus":
		return []*process{gatusOfChart(r, values)}
	case "grafana":
		return []*process{grafanaOfChart(r, values)}
	case "kube-prometheus-stack", "victoria-metrics-k8s-stack":
		if !disabled(values.Get("grafana")) {
			return []*process{grafanaOfChart(r, values.Get("grafana"))}
		}
	}
	return nil
}

// shapesProcess matches the path of a value, or the text of a patch, that may change what a program is given.
var shapesProcess = regexp.MustCompile(`(?i)(^|[^\w-])(extra)?` +
	`(env(From\w*|ValueFrom|RenderSecret)?|args|command|volume\w*|persistence|configFile|existingConfig)\b`)

func processOf(r *release) *process {
	changes := slices.Concat(r.Select("spec.valuesFrom.*.targetPath"), r.Get("spec", "postRenderers").Strings(""))
	return &process{
		by: r.Object, target: r.target, namespace: r.namespace, lasting: true,
		partial: !r.valuesKnown || slices.ContainsFunc(changes, func(v fluxbuild.Value) bool {
			return shapesProcess.MatchString(v.Text()) || shapesProcess.MatchString(v.Path())
		}),
	}
}

func mainProcessOf(r *release, values fluxbuild.Value, image string) *process {
	c := processOf(r)
	c.values, c.image, c.tag = values, image, values.Get("image", "tag").Text()
	c.annotations = []fluxbuild.Value{
		values.Get("annotations"),
		values.Get("podAnnotations"),
		values.Get("deploymentAnnotations"),
		values.Get("deployment", "annotations"),
	}
	c.command = values.Get("command").Items()
	return c
}

func oauth2ProxyOfChart(r *release, values fluxbuild.Value) *process {
	c := mainProcessOf(r, values, "oauth2-proxy")
	c.args = values.Get("extraArgs").Items()
	c.addEnvList(values.Get("extraEnv"))
	c.addEnvFrom(values.Get("envFrom"))
	c.addMounts(values.Get("extraVolumeMounts"), volumesByName(values.Get("extraVolumes")))
	// Bitnami has a chart of the same name, with other values.
	bitnamiKeys := []string{"configuration", "extraEnvVars", "extraEnvVarsCM", "extraEnvVarsSecret"}
	c.partial = c.partial || slices.ContainsFunc(bitnamiKeys, func(key string) bool { return values.Get(key).Exists() })
	return c
}

func gatusOfChart(r *release, values fluxbuild.Value) *process {
	c := mainProcessOf(r, values, "gatus")
	if values.Get("env").Type() == fluxbuild.List {
		c.addEnvList(values.Get("env"))
	} else {
		c.addEnvMap(values.Get("env"))
	}
	c.addEnvFrom(values.Get("envFrom"))
	// These make the chart read a store that has the release's full name. Other charts of this name have the last two.
	storeKeys := []string{"secrets", "externalConfigSecret", "extraEnv", "extraEnvFrom"}
	c.partial = c.partial || slices.ContainsFunc(storeKeys, func(key string) bool {
		return values.Get(key).Exists() && values.Get(key).Text() != "false"
	})
	if name := values.Get("externalConfigMap"); name.Text() != "" {
		c.mounts = append(c.mounts, mount{path: "/config", sources: []fileSource{{storeRef: refTo("ConfigMap", name)}}})
		c.partial = c.partial || name.Text() == r.name
	}
	return c
}

func grafanaOfChart(r *release, values fluxbuild.Value) *process {
	c := mainProcessOf(r, values, "grafana")
	c.namespace = cmp.Or(values.Get("namespaceOverride").Text(), c.namespace)
	for _, key := range []string{"envRenderSecret", "envValueFrom", "env"} {
		c.addEnvMap(values.Get(key))
	}
	if name := values.Get("envFromSecret"); name.Text() != "" {
		c.envFrom = append(c.envFrom, envSource{storeRef: refTo("Secret", name)})
	}
	for _, item := range values.Get("envFromSecrets").Items() {
		c.envFrom = append(c.envFrom, envSource{refTo("Secret", item.Get("name")), item.Get("prefix").Text()})
	}
	for _, item := range values.Get("envFromConfigMaps").Items() {
		c.envFrom = append(c.envFrom, envSource{refTo("ConfigMap", item.Get("name")), item.Get("prefix").Text()})
	}
	mounts := slices.Concat(values.Get("extraConfigmapMounts").Items(), values.Get("extraSecretMounts").Items())
	for _, item := range mounts {
		source := fileSource{refTo("Secret", item.Get("secretName")), item.Get("items").Items()}
		if item.Get("configMap").Exists() {
			source.storeRef = refTo("ConfigMap", item.Get("configMap"))
		}
		c.mounts = append(c.mounts, mount{item.Get("mountPath").Text(), item.Get("subPath"), []fileSource{source}})
	}
	return c
}
