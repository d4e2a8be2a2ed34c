// Package certmanager defines what issues a cluster's certificates: from ACME, by DNS challenges since the internal
// hosts cannot be reached from outside, or else from the platform's private CA.
package certmanager

import (
	"cmp"
	"strings"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/helm"
	"github.com/croft/croft/internal/spec"
)

const (
	name         = "cert-manager"
	chartVersion = "v1.21.1"
	apiVersion   = "cert-manager.io/v1"

	publicResolvers = "1.1.1.1:53,9.9.9.9:53"
)

// Define returns cert-manager.
func Define(s *spec.Spec) plan.Definition {
	d := plan.Definition{Component: plan.Component{
		Name: name, Title: "cert-manager",
		Role:      plan.CertificateIssuer,
		Ports:     []plan.Port{{Name: "metrics", Number: 9402}, {Name: "webhook", Number: 10250, Webhook: true}},
		Metrics:   &plan.Endpoint{Port: "metrics", Path: "/metrics"},
		Resources: plan.Resources{Memory: "256Mi"},
	}}
	if s.Certificates == nil {
		d.Secrets = []plan.Secret{plan.AuthorityCertificate, plan.AuthorityKey}
	}
	d.Cluster = func(g *plan.Graph) (plan.Body, error) {
		main := plan.Stage{Objects: release(s, g.Component(name)).Objects(), Defines: []string{"cert-manager.io"}}
		config, err := issuerStages(s.Certificates, g.Site.Authority)
		return plan.Body{Stages: append([]plan.Stage{main}, config...)}, err
	}
	d.Gaps = func(_ *plan.Graph, report plan.Report) { reportGaps(s.Certificates, report) }
	return d
}

type pod struct {
	Resources helm.Resources `json:"resources"`
}

type values struct {
	Global struct {
		NodeSelector map[string]string `json:"nodeSelector"`
	} `json:"global"`
	CRDs struct {
		Enabled bool `json:"enabled"`
	} `json:"crds"`
	Nameservers     string `json:"dns01RecursiveNameservers,omitempty"`
	NameserversOnly bool   `json:"dns01RecursiveNameserversOnly,omitempty"`
	pod
	Webhook      pod `json:"webhook"`
	CAInjector   pod `json:"cainjector"`
	StartupCheck pod `json:"startupapicheck"`
}

func release(s *spec.Spec, self *plan.Component) helm.Release {
	small := pod{helm.Sized(plan.Resources{Memory: "128Mi"})}
	v := values{pod: pod{helm.Sized(self.Resources)}, Webhook: small, StartupCheck: small}
	v.CAInjector = v.pod
	v.Global.NodeSelector, v.CRDs.Enabled = kube.NodeSelector(self), true
	if s.Certificates != nil {
		// The cluster's own DNS answers for the internal subdomain, and would hide the challenge's record.
		v.Nameservers, v.NameserversOnly = cmp.Or(strings.Join(s.Certificates.Resolvers, ","), publicResolvers), true
	}
	return helm.Release{
		Namespace: name, Name: name, Values: v,
		Repository: "https://charts.jetstack.io", Chart: name, Version: cmp.Or(s.Versions[name], chartVersion),
	}
}

// Certificate returns the object that keeps a certificate for host in the Secret of the same name.
func Certificate(site plan.Site, namespace, name string, host plan.Text) plan.Object {
	type issuerRef struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	}
	type privateKey struct {
		Algorithm string `json:"algorithm"`
	}
	object := plan.Object{APIVersion: apiVersion, Kind: "Certificate", Namespace: namespace, Name: name, Spec: struct {
		SecretName string      `json:"secretName"`
		DNSNames   []plan.Text `json:"dnsNames"`
		PrivateKey privateKey  `json:"privateKey"`
		IssuerRef  issuerRef   `json:"issuerRef"`
	}{name, []plan.Text{host}, privateKey{"ECDSA"}, issuerRef{"ClusterIssuer", site.Authority.Issuer}}}
	object.Ready = kube.ReadyCondition
	if site.Authority.HasChanged() {
		// The new issuer waits for pods that wait for the ingress, so the former authority's certificate has to do.
		object.Ready = "has(status.notAfter)"
	}
	if site.PrivateCA {
		// cert-manager does not notice that an issuer has a new CA, but it issues again for a new subject.
		object.CARevisionField = []string{"spec", "subject", "serialNumber"}
	}
	return object
}
