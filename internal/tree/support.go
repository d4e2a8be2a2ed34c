package tree

import (
	"errors"
	"fmt"
	"slices"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// An UnsupportedError names a field of the plan that a cluster cannot honour.
type UnsupportedError struct {
	// Owner is the component, or the workload, that sets the field.
	Owner string
	// Field is the field's name in package plan, after that of its type.
	Field  string
	Reason string
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("%s: a cluster cannot honour %s: %s", e.Owner, e.Field, e.Reason)
}

// refusals collects what is unsupported in one component or workload.
type refusals struct {
	owner string
	errs  []error
}

func (r *refusals) refuseIf(unsupported bool, field, reason string) {
	if unsupported {
		r.errs = append(r.errs, &UnsupportedError{Owner: r.owner, Field: field, Reason: reason})
	}
}

// checkSupported refuses whatever in a unit the tree would otherwise leave out.
func checkSupported(unit plan.Unit, delivery Delivery) error {
	r := refusals{owner: unit.Name}
	r.refuseIf(unit.Collector != nil, "Body.Collector", "only a workload or a chart can read the pods' output")
	r.refuseIf(unit.Package != nil && len(unit.Workloads) > 0, "Body.Package", "its patches would change the workloads")
	r.refuseIf(unit.Tier != nil && !delivery.External(), "Body.Tier", "the tree holds every Secret itself")
	r.refuseIf(unit.Audit != nil && unit.Role != plan.DatabaseServer, "Body.Audit",
		"croft status runs one only in the database server's pod")
	r.checkSecretFiles(unit.Seeds)
	for _, stage := range unit.Stages {
		r.checkSecretFiles(stage.Secrets)
	}
	r.checkPorts(unit)
	r.checkVolumes(unit)
	for i := range unit.Workloads {
		r.owner = unit.WorkloadName(unit.Workloads[i].Name)
		r.checkWorkload(unit, &unit.Workloads[i])
		r.checkMounts(unit, &unit.Workloads[i])
	}
	return errors.Join(r.errs...)
}

func (r *refusals) checkSecretFiles(secrets []plan.SecretObject) {
	for _, secret := range secrets {
		for _, file := range secret.Data {
			r.refuseIf(file.Binary != nil, "File.Binary", "the Secret "+secret.Name+" holds only text")
			r.refuseIf(file.Live, "File.Live", "a change to the Secret "+secret.Name+" restarts its readers")
		}
	}
}

func (r *refusals) checkPorts(unit plan.Unit) {
	for _, port := range unit.Ports {
		onHost, isUDP := port.Network != "", port.Protocol == plan.UDP
		isRouted := unit.Route != nil && unit.Route.Port == port.Name
		r.refuseIf(onHost != unit.OnHost(), "Port.Network", "a component has all its ports on the node, or none")
		r.refuseIf(isUDP && port.Network == plan.Public, "Port.Protocol", "the firewall opens only TCP to the public")
		r.refuseIf(isUDP && isRouted, "Port.Protocol", "the ingress routes only to TCP")
	}
}

func (r *refusals) checkVolumes(unit plan.Unit) {
	for _, volume := range unit.Volumes {
		r.refuseIf(volume.NFS != "" && volume.Folder == "", "Volume.NFS", "only a shared folder can be an export")
	}
	if len(unit.Workloads) == 0 {
		return // a chart, manifests or an operator mounts them
	}
	for _, volume := range unit.Volumes {
		mounts := 0
		for _, w := range unit.Workloads {
			if _, mounted := w.Mount(volume.Name); mounted {
				mounts++
			}
		}
		r.refuseIf(volume.Size != "" && mounts == 0,
			"Volume.Size", "no workload mounts "+volume.Name+", so its claim would never be bound")
		r.refuseIf(volume.Scratch && mounts > 1,
			"Volume.Scratch", "several workloads mount "+volume.Name+", and each pod would get its own")
	}
}

func (r *refusals) checkWorkload(unit plan.Unit, w *plan.Workload) {
	program := w.Program
	r.refuseIf(program.Go != "", "Program.Go", "a pod runs only an image")
	r.refuseIf(program.Pin != "" && program.Image != "", "Program.Image", "the pinned program has an image of its own")
	r.refuseIf(program == plan.Program{}, "Workload.Program", "a pod needs an image")
	r.refuseIf(len(w.Setup) > 0, "Workload.Setup", "nothing runs a step once a pod has started")
	r.refuseIf(w.Name == "" && w.Resources != plan.Resources{},
		"Workload.Resources", "the main workload has its component's")
	r.refuseIf(w.Timeout != 0 && !w.IsJob(), "Workload.Timeout", "only a job's run is ended")
	r.refuseIf(w.Stop != "", "Workload.Stop", "the image says which signal stops its container")
	r.refuseIf(w.Abort != "", "Workload.Abort", "the kubelet always ends a container with KILL")
	r.refuseIf(slices.ContainsFunc(w.Init, func(step plan.Step) bool { return step.Stdin != "" }),
		"Step.Stdin", "an init container has no input")
	r.refuseIf(slices.ContainsFunc(w.Files, func(file plan.File) bool { return file.Live }),
		"File.Live", "a change to any file restarts the pod")
	if probe := unit.Readiness(w); probe != nil {
		port, declared := unit.Port(probe.Port)
		canBeProbed := declared && port.Workload == w.Name && port.Protocol == plan.TCP
		r.refuseIf(!canBeProbed, "Endpoint.Port", "the kubelet probes only a TCP port of the pod itself")
		r.refuseIf(len(probe.Command) > 0, "Probe.Command", "the kubelet probes either a port or a command, not both")
	}
}

func (r *refusals) checkMounts(unit plan.Unit, w *plan.Workload) {
	// The backup operator passes over a file that it cannot read, and reports success.
	reader, writer := kube.BackupUser(unit.Component), podUser(unit, w)
	backupCanRead := reader == 0 || writer != nil && *writer == reader
	for _, mount := range w.Mounts {
		volume, _ := unit.Volume(mount.Volume)
		r.refuseIf(mount.Path == "", "Mount.Path", "the mount of "+volume.Name+" needs one")
		r.refuseIf(volume.Backup && !mount.ReadOnly && !backupCanRead, "Volume.Owner",
			fmt.Sprintf("backups read %s as the user %d, and this workload writes as another", volume.Name, reader))
	}
}
