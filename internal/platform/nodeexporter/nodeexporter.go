// Package nodeexporter defines the source of a machine's own metrics: processors, memory, disks and network.
package nodeexporter

import (
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Define returns node_exporter.
func Define(*spec.Spec) plan.Definition {
	return plan.Definition{Local: asProcess, Cluster: inPod, Component: plan.Component{
		Name: "node-exporter", Title: "node_exporter",
		EveryNode: true,
		// In a network of its own it would report the pod's interfaces.
		Ports:     []plan.Port{{Name: "metrics", Number: 9100, Network: plan.Mesh}},
		Volumes:   []plan.Volume{{Name: "root", Host: "/"}},
		Health:    &plan.Endpoint{Port: "metrics", Path: "/"},
		Metrics:   &plan.Endpoint{Port: "metrics", Path: "/metrics"},
		Resources: plan.Resources{Memory: "64Mi"},
	}}
}

func asProcess(*plan.Graph) (plan.Body, error) {
	return plan.Body{Workloads: []plan.Workload{{
		Program: plan.Program{Pin: "node-exporter"},
		Args:    []plan.Text{"--web.listen-address=((listen))"},
	}}}, nil
}

func inPod(g *plan.Graph) (plan.Body, error) {
	body, err := asProcess(g)
	w := body.Main()
	w.SeesProcesses = true
	w.Mounts = []plan.Mount{{Volume: "root", Path: "/host", ReadOnly: true}}
	w.Args = append(w.Args,
		"--path.rootfs=((volumes.root))",
		// This path does not follow the root.
		"--path.udev.data=((volumes.root))/run/udev/data",
		// If the folder is missing, only this collector fails.
		"--collector.textfile.directory=((volumes.root))"+kube.Textfiles,
		// Each pod brings mounts and an interface that say nothing about the machine.
		"--collector.filesystem.mount-points-exclude="+
			"^/(dev|proc|sys|run|var/lib/(kubelet|containerd|rancher/k3s/agent)/.+)($|/)",
		"--collector.netdev.device-exclude=^veth",
		"--collector.netclass.ignored-devices=^veth",
	)
	return body, err
}
