package tree

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// addVolumes adds a claim for each volume on the node, and for each shared folder. An operator makes its own, and the
// driver those on remotes.
func (r *renderer) addVolumes(unit plan.Unit) {
	if len(unit.Workloads) == 0 && unit.Package == nil {
		return
	}
	for _, volume := range unit.Volumes {
		if volume.Folder != "" {
			persistentVolume, claim := kube.FolderClaim(unit.Component, volume)
			r.addStage(unit, plan.Stage{Objects: []plan.Object{persistentVolume, claim}})
		}
		if volume.Size == "" {
			continue
		}
		// A claim is bound only once a pod uses it, so it must not hold up the stage with that pod.
		s := r.mainStage(unit.Component)
		if hasManifests(unit) {
			s = r.stageOf(unit.Component, "volumes", late)
		}
		claim := plan.Object{
			APIVersion: "v1", Kind: "PersistentVolumeClaim",
			Namespace: unit.Namespace, Name: kube.ClaimName(unit.Component, volume), Keep: true,
			Labels: map[string]string{kube.VolumeLabel: volume.Name},
			// k3s's storage class does not enforce a size, and refuses a change to one, which would block every later
			// update.
			Annotations: map[string]string{"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				Resources: corev1.VolumeResourceRequirements{
					Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(volume.Size)},
				},
			},
		}
		if isOnlyForJobs(unit, volume) {
			bindWithoutPod(&claim, unit.Node)
		}
		r.add(s, "", claim)
	}
}

func (p *pod) mount(name string, source corev1.VolumeSource, mounts ...corev1.VolumeMount) {
	p.spec.Volumes = append(p.spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	for _, mount := range mounts {
		hasSamePath := func(m corev1.VolumeMount) bool { return m.MountPath == mount.MountPath }
		if slices.ContainsFunc(p.container.VolumeMounts, hasSamePath) {
			p.fail(fmt.Errorf("%s: two of its files, volumes and devices would both be at %s; give one another path",
				p.unit.WorkloadName(p.workload.Name), mount.MountPath))
		}
		mount.Name = name
		p.container.VolumeMounts = append(p.container.VolumeMounts, mount)
	}
}

// ownVolume names one of croft's volumes so that it differs from the workload's.
func (p *pod) ownVolume(name string) string {
	for slices.ContainsFunc(p.workload.Mounts, func(m plan.Mount) bool { return m.Volume == name }) {
		name = "croft-" + name
	}
	return name
}

// mountsNodeDirectly reports whether a volume is a hostPath in its pods. A shared folder comes through a claim.
func mountsNodeDirectly(volume plan.Volume) bool { return volume.Host != "" && volume.Folder == "" }

var hostPathTypes = map[plan.HostKind]corev1.HostPathType{
	"": corev1.HostPathDirectory, plan.HostFile: corev1.HostPathFile, plan.HostSocket: corev1.HostPathSocket,
}

func (p *pod) mountVolumes() {
	// An outer folder has to be mounted before one inside it.
	mounts := slices.Clone(p.workload.Mounts)
	slices.SortFunc(mounts, func(a, b plan.Mount) int { return strings.Compare(a.Path, b.Path) })
	if !slices.ContainsFunc(mounts, func(m plan.Mount) bool { return m.Path == "/tmp" }) {
		empty := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		p.mount(p.ownVolume("tmp"), empty, corev1.VolumeMount{MountPath: "/tmp"})
	}
	for _, m := range mounts {
		volume, _ := p.unit.Volume(m.Volume)
		var source corev1.VolumeSource
		mount := corev1.VolumeMount{MountPath: m.Path, ReadOnly: m.ReadOnly}
		switch {
		case volume.Scratch:
			source.EmptyDir = &corev1.EmptyDirVolumeSource{}
		case mountsNodeDirectly(volume):
			source.HostPath = &corev1.HostPathVolumeSource{Path: volume.Host, Type: new(hostPathTypes[volume.HostKind])}
		default:
			source.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{
				ClaimName: kube.ClaimName(p.unit.Component, volume), ReadOnly: m.ReadOnly,
			}
		}
		switch isHostFolder := volume.Host != "" && volume.HostKind == ""; {
		case isHostFolder && m.ReadOnly && p.unit.App:
			// A disk that is mounted below it would stay writable. Kubernetes allows this only with no propagation.
			mount.RecursiveReadOnly = new(corev1.RecursiveReadOnlyIfPossible)
		case isHostFolder:
			// A disk that is mounted there later then shows in the pod.
			mount.MountPropagation = new(corev1.MountPropagationHostToContainer)
		}
		p.mount(volume.Name, source, mount)
	}
	p.inputs = append(p.inputs, p.remoteInputs(p.volumes())...)
}

// volumes lists those that the workload mounts.
func (p *pod) volumes() []plan.Volume {
	return slices.DeleteFunc(slices.Clone(p.unit.Volumes), func(v plan.Volume) bool {
		_, mounted := p.workload.Mount(v.Name)
		return !mounted
	})
}

// remoteInputs returns what the mounts of those volumes that are on remotes depend on. A mount reads its remote's
// Secret only once, and ends with the driver's process, so the pod has to start again when either changes.
func (r *renderer) remoteInputs(volumes []plan.Volume) (inputs []entry) {
	if !slices.ContainsFunc(volumes, func(v plan.Volume) bool { return v.Remote != "" }) {
		return nil
	}
	driver := r.units[r.Plan.Performer(plan.RemoteDriver).Name]
	for _, patch := range driver.Patches {
		text := patch.Text
		if patch.Adds {
			text = "" // another object leaves the driver's pods as they are
		}
		inputs = append(inputs, entry{"patch", text})
	}
	for _, s := range driver.Stages {
		for _, object := range s.Objects {
			if object.Chart {
				text, _ := object.Text() // adding its stage reports the error
				inputs = append(inputs, entry{object.Name, string(text)})
			}
		}
		for _, secret := range s.Secrets {
			needsSecret := func(v plan.Volume) bool { return kube.RemoteObject(v.Remote) == secret.Name }
			if slices.ContainsFunc(volumes, needsSecret) {
				for _, file := range secret.Data {
					inputs = append(inputs, entry{file.Name, r.expand(driver, nil, file.Content, file.Quoting)})
				}
			}
		}
	}
	return inputs
}
