package tree

import (
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/croft/croft/internal/plan"
)

// blockDevice matches the names that Linux and udev give to disks and drives.
var blockDevice = regexp.MustCompile(`^/dev/(` +
	`(sd|vd|xvd)[a-z]+[0-9]*|(dm-|fd|loop|md|mmcblk|nbd|nvme[0-9]+n|sr|zd|zram)[0-9]+(p[0-9]+)?|` +
	`cdrom|cdrw|dvd|dvdrw|(disk/by-[a-z]+|mapper|md|zvol)/.+)$`)

// deviceType says what is at a path in /dev. Without a type, containerd would make a folder in place of a device that
// is unplugged, and the device could then not come back.
func deviceType(device plan.Device) corev1.HostPathType {
	switch {
	case device.IsFolder():
		return corev1.HostPathDirectory
	case blockDevice.MatchString(device.Host) && device.Host != "/dev/mapper/control":
		return corev1.HostPathBlockDev
	}
	return corev1.HostPathCharDev
}

// mountDevices mounts the workload's devices, and its /dev/shm. A privileged container has a copy of the node's devices
// anyway, but not of the links to them, and would start without one that is missing.
func (p *pod) mountDevices() {
	for i, device := range p.workload.Devices {
		source := &corev1.HostPathVolumeSource{Path: device.Host, Type: new(deviceType(device))}
		name := p.ownVolume(fmt.Sprint("device-", i+1))
		p.mount(name, corev1.VolumeSource{HostPath: source}, corev1.VolumeMount{MountPath: device.Path})
	}
	if size := p.workload.Shm; size != "" {
		limit := resource.MustParse(size) // checked as croft.yaml is read
		source := &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory, SizeLimit: &limit}
		p.mount(p.ownVolume("shm"), corev1.VolumeSource{EmptyDir: source}, corev1.VolumeMount{MountPath: "/dev/shm"})
	}
}
