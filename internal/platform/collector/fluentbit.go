package collector

import (
	_ "embed"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/helm"
)

const (
	chartVersion = "0.58.1"
	// hostZone is where the pod has its host's time zone, in which fail2ban writes.
	hostZone = "/host/localtime"
)

var (
	//go:embed service.conf
	service plan.Text
	//go:embed parsers.conf
	parsers plan.Text
	//go:embed inputs.conf
	inputs plan.Text
	//go:embed filters.conf
	filters plan.Text
	//go:embed outputs.conf
	outputs string
)

type values struct {
	Config struct {
		Service plan.Text `json:"service"`
		Parsers plan.Text `json:"customParsers"`
		Inputs  plan.Text `json:"inputs"`
		Filters plan.Text `json:"filters"`
		Outputs plan.Text `json:"outputs"`
	} `json:"config"`
	LuaScripts map[string]plan.Text `json:"luaScripts"`
	// RBAC and ServiceAccount are left at false. It asks the API nothing, and a pod's spec may hold credentials.
	RBAC struct {
		Create bool `json:"create"`
	} `json:"rbac"`
	ServiceAccount struct {
		MountToken bool `json:"automountServiceAccountToken"`
	} `json:"serviceAccount"`
	Env             []corev1.EnvVar        `json:"env"`
	Volumes         []corev1.Volume        `json:"daemonSetVolumes"`
	Mounts          []corev1.VolumeMount   `json:"daemonSetVolumeMounts"`
	SecurityContext corev1.SecurityContext `json:"securityContext"`
	Tolerations     []corev1.Toleration    `json:"tolerations"`
	Resources       helm.Resources         `json:"resources"`
	TestFramework   helm.Switch            `json:"testFramework"`
}

// fluentBit runs on every node, as root, whose files the logs are. It needs none of root's capabilities.
func fluentBit(g *plan.Graph, version string) plan.Body {
	hostPath := func(name, path string, kind corev1.HostPathType) corev1.Volume {
		source := &corev1.HostPathVolumeSource{Path: path, Type: &kind}
		return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: source}}
	}
	nodeName := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}}
	v := values{
		LuaScripts: map[string]plan.Text{"record.lua": plan.Literal(recordScript)},
		Env:        []corev1.EnvVar{{Name: "NODE_NAME", ValueFrom: nodeName}, {Name: "TZ", Value: ":" + hostZone}},
		Volumes: []corev1.Volume{
			hostPath("logs", "/var/log", corev1.HostPathDirectory),
			hostPath("offsets", "/var/lib/croft/fluent-bit", corev1.HostPathDirectoryOrCreate),
			// A host without the file is on UTC, and so is one with an empty file.
			hostPath("zone", "/etc/localtime", corev1.HostPathFileOrCreate),
		},
		Mounts: []corev1.VolumeMount{
			{Name: "logs", MountPath: "/var/log", ReadOnly: true},
			{Name: "offsets", MountPath: "/offsets"},
			{Name: "zone", MountPath: hostZone, ReadOnly: true},
		},
		SecurityContext: corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		Resources:   helm.Sized(g.Component(name).Resources),
	}
	v.Config.Service, v.Config.Parsers = service, parsers
	v.Config.Inputs, v.Config.Filters = inputs, filters
	placeholders := strings.NewReplacer("STORE", g.Performer(plan.LogStore).Name, "INSERT", insertPath)
	v.Config.Outputs = plan.Text(placeholders.Replace(outputs))
	release := helm.Release{
		Namespace:  name,
		Name:       "fluent-bit",
		Repository: "https://fluent.github.io/helm-charts",
		Chart:      "fluent-bit",
		Version:    version,
		Values:     v,
	}
	return plan.Body{Stages: []plan.Stage{{Objects: release.Objects()}}}
}
