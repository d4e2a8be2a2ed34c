package tree

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/croft/croft/internal/plan"
)

const defaultStart = 3 * time.Minute

func (p *pod) probe() {
	probe := p.unit.Readiness(p.workload)
	if probe == nil {
		return
	}
	probed, _ := p.unit.Port(probe.Port)
	portName := intstr.FromString(probed.ShortName())
	open := corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: portName}}
	works := open
	// The kubelet does not speak h2c. It accepts any certificate.
	if probe.Path != "" && probed.Scheme != plan.H2C {
		get := &corev1.HTTPGetAction{Path: probe.Path, Port: portName}
		if probed.Scheme == plan.HTTPS {
			get.Scheme = corev1.URISchemeHTTPS
		}
		works = corev1.ProbeHandler{HTTPGet: get}
	}
	const period = 2
	attempts := int32(cmp.Or(p.workload.Start, defaultStart).Seconds())/period + 1
	p.container.StartupProbe = &corev1.Probe{
		ProbeHandler: works, PeriodSeconds: period, TimeoutSeconds: 5, FailureThreshold: attempts,
	}
	p.container.ReadinessProbe = &corev1.Probe{ProbeHandler: works, TimeoutSeconds: 5}
	// A health path often covers the database, and restarting the app would not bring that back.
	p.container.LivenessProbe = &corev1.Probe{ProbeHandler: open, TimeoutSeconds: 5, FailureThreshold: 6}
}
