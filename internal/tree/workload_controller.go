package tree

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// checksumKey changes when a file or a secret that the pod reads does, which restarts it.
const checksumKey = "croft/checksum"

// addController adds what runs the finished pod, and the Secret that the pod reads.
func (p *pod) addController() {
	if p.workload.IsJob() {
		p.addCronJob()
		return
	}
	unit, w, name := p.unit, p.workload, p.name
	labels := kube.PodLabels(unit.Component, w.Name)
	object := plan.Object{APIVersion: "apps/v1", Namespace: unit.Namespace, Name: name, Labels: labels}
	var reload string
	if len(p.secret) > 0 {
		secret := plan.SecretObject{Namespace: unit.Namespace, Name: p.secretName()}
		reload = p.addSecret(p.stage, stageSecret{SecretObject: secret, entries: p.secret})
	}
	if reload != "" {
		object.Annotations = map[string]string{reload: "true"}
		// The operator does not look into a projected volume for the readers of a Secret. Nothing mounts this one.
		source := &corev1.SecretVolumeSource{SecretName: p.secretName()}
		p.mount(p.ownVolume("secret"), corev1.VolumeSource{Secret: source})
	}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: p.spec}
	template.Annotations = map[string]string{}
	if dumper, dumps := unit.Dumper(w.Name); dumps {
		template.Annotations = kube.DumpAnnotations(unit.Component, dumper.Dump)
	}
	if len(p.inputs) > 0 {
		template.Annotations[checksumKey] = p.checksum(p.inputs)
	}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	if unit.EveryNode {
		object.Kind, object.Spec = "DaemonSet", appsv1.DaemonSetSpec{Selector: selector, Template: template}
	} else {
		object.Kind, object.Spec = "Deployment", p.deployment(selector, template)
	}
	p.add(p.stage, "", object)
}

func (r *renderer) checksum(entries []entry) string {
	hash := sha256.New()
	for _, e := range entries {
		fmt.Fprintf(hash, "%q %q\n", e.key, r.fingerprint(e.value))
	}
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}

func (p *pod) deployment(selector *metav1.LabelSelector, template corev1.PodTemplateSpec) appsv1.DeploymentSpec {
	d := appsv1.DeploymentSpec{Replicas: new(int32(1)), Selector: selector, Template: template}
	// Two pods at once would write to one volume, open one device, or want one port of the node.
	hasData := slices.ContainsFunc(p.volumes(), func(v plan.Volume) bool { return !v.Scratch })
	hasNodePorts := p.unit.OnHost() || takesNodePorts(p.unit, p.workload)
	hasPartOfNode := hasNodePorts || len(p.workload.Devices) > 0
	if p.unit.Alone || hasData || hasPartOfNode {
		d.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	} else {
		// Spelled out so that Flux owns these fields. The defaults would stay behind, and forbid a later Recreate.
		d.Strategy = appsv1.DeploymentStrategy{
			Type: appsv1.RollingUpdateDeploymentStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDeployment{
				MaxUnavailable: new(intstr.FromInt(0)), MaxSurge: new(intstr.FromInt(1)),
			},
		}
	}
	if start := p.workload.Start; start > defaultStart {
		// Pulling the image comes on top.
		deadline := start + 10*time.Minute
		d.ProgressDeadlineSeconds = new(int32(deadline.Seconds()))
		p.stage.timeout = max(p.stage.timeout, deadline)
	}
	return d
}
