package tree

import (
	"encoding/base64"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// mountFiles puts the files that hold a secret in the pod's Secret and the rest in its ConfigMap. One volume shows
// both.
func (p *pod) mountFiles() {
	w := p.workload
	var open []entry
	var configMap corev1.ConfigMapProjection
	var secret corev1.SecretProjection
	var mounts []corev1.VolumeMount
	size := 0
	binary := map[string]bool{}
	project := func(name, content string) (key string) {
		// Files with a path of their own lie in a subfolder, out of the way of those with bare names.
		item := corev1.KeyToPath{Path: name}
		mount := corev1.VolumeMount{MountPath: plan.FilesFolder, ReadOnly: true}
		if path.IsAbs(name) {
			item.Path = "_" + name
			mount.MountPath, mount.SubPath = name, item.Path
		}
		if holdsSecret(content) {
			item.Key = p.addEntry(&p.secret, path.Base(name), content)
			secret.Items = append(secret.Items, item)
		} else {
			item.Key = p.addEntry(&open, path.Base(name), content)
			configMap.Items = append(configMap.Items, item)
		}
		size += len(content)
		if !slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool { return m.MountPath == mount.MountPath }) {
			mounts = append(mounts, mount)
		}
		return item.Key
	}
	for _, file := range w.Files {
		if file.Binary != nil {
			binary[project(file.Name, base64.StdEncoding.EncodeToString(file.Binary))] = true
		} else {
			project(file.Name, p.expand(p.unit, p.workload, file.Content, file.Quoting))
		}
	}
	if size > kube.MaxData {
		p.fail(fmt.Errorf("%s: its files come to more than the 1 MiB that Kubernetes allows; "+
			"put large ones in the image or on a volume", p.unit.WorkloadName(w.Name)))
	}

	var projected corev1.ProjectedVolumeSource
	configMap.Name, secret.Name = p.name, p.secretName()
	if len(open) > 0 {
		projected.Sources = append(projected.Sources, corev1.VolumeProjection{ConfigMap: &configMap})
		p.addConfigMap(open, binary)
	}
	if len(secret.Items) > 0 {
		projected.Sources = append(projected.Sources, corev1.VolumeProjection{Secret: &secret})
	}
	if len(mounts) > 0 {
		p.mount(p.ownVolume("files"), corev1.VolumeSource{Projected: &projected}, mounts...)
	}
}

func (p *pod) addConfigMap(entries []entry, binary map[string]bool) {
	var fields struct {
		Data       map[string]string `json:"data"`
		BinaryData map[string]string `json:"binaryData,omitempty"`
	}
	fields.Data, fields.BinaryData = map[string]string{}, map[string]string{}
	for _, e := range entries {
		if binary[e.key] {
			fields.BinaryData[e.key] = e.value
		} else {
			fields.Data[e.key] = e.value
		}
	}
	s := p.stage
	if p.workload.OwnVariables {
		s = p.stageOf(p.unit.Component, "files", early)
		s.keepVerbatim()
	}
	p.add(s, "", plan.Object{
		APIVersion: "v1", Kind: "ConfigMap", Namespace: p.unit.Namespace, Name: p.name, Fields: fields,
	})
}
