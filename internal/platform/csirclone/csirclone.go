// Package csirclone defines csi-driver-rclone, which mounts remotes in a cluster, and all that leads to it: a Secret
// and a StorageClass for each remote, and a claim for each volume on one.
package csirclone

import (
	"cmp"
	"maps"
	"slices"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/helm"
	"github.com/croft/croft/internal/spec"
)

const (
	name         = "csi-driver-rclone"
	chartVersion = "0.4.11"
	// cacheFolder is the node's own, so that a write that has not been uploaded outlives the driver's pod.
	cacheFolder = "/var/lib/croft/remotes"
	// logLevel leaves errors and warnings. From 2 up, the log has the name of every uploaded file.
	logLevel = 1
)

// values leaves the kubelet's folder alone: k3s uses the usual one.
type values struct {
	Controller struct {
		LogLevel     int               `json:"logLevel"`
		NodeSelector map[string]string `json:"nodeSelector"`
		Resources    resources         `json:"resources"`
	} `json:"controller"`
	Node struct {
		LogLevel  int       `json:"logLevel"`
		Cache     cache     `json:"cache"`
		Resources resources `json:"resources"`
	} `json:"node"`
}

// resources leaves out the sidecars, which the chart sizes itself.
type resources struct {
	Rclone helm.Resources `json:"rclone"`
}

type cache struct {
	Enabled   bool   `json:"enabled"`
	HostPath  string `json:"hostPath"`
	MountPath string `json:"mountPath"`
}

// Define returns csi-driver-rclone, which runs only if there is a remote.
func Define(s *spec.Spec) plan.Definition {
	d := plan.Definition{Component: plan.Component{
		Name: name, Title: name, Role: plan.RemoteDriver, Privileged: true,
		Resources: plan.Resources{Memory: "512Mi"},
	}}
	if len(s.Remotes) == 0 {
		return d
	}
	var configs []*config
	for _, remote := range slices.Sorted(maps.Keys(s.Remotes)) {
		c := configure(remote, s.Remotes[remote])
		configs, d.Secrets = append(configs, c), append(d.Secrets, c.secrets...)
	}
	d.Cluster = func(g *plan.Graph) (plan.Body, error) {
		main := plan.Stage{Objects: release(g.Component(name), cmp.Or(s.Versions[name], chartVersion)).Objects()}
		for _, c := range configs {
			main.Objects, main.Secrets = append(main.Objects, class(c.remote)), append(main.Secrets, c.secret())
		}
		stages := []plan.Stage{main}
		for _, c := range g.Components() {
			if objects := claims(c); objects != nil {
				stages = append(stages, plan.Stage{For: c.Name, Objects: objects})
			}
		}
		return plan.Body{Stages: stages}, nil
	}
	return d
}

func release(self *plan.Component, version string) helm.Release {
	var v values
	v.Controller.LogLevel, v.Controller.NodeSelector = logLevel, kube.NodeSelector(self)
	// The controller mounts nothing, so it does not grow with the component's memory.
	v.Controller.Resources.Rclone = helm.Sized(plan.Resources{Memory: "256Mi"})
	v.Node.LogLevel, v.Node.Resources.Rclone = logLevel, helm.Sized(self.Resources)
	v.Node.Cache = cache{Enabled: true, HostPath: cacheFolder, MountPath: cacheFolder}
	return helm.Release{
		Namespace:  name,
		Name:       name,
		Repository: "oci://ghcr.io/veloxpack/charts",
		Chart:      name,
		Version:    version,
		Values:     v,
	}
}
