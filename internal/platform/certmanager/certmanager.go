// Package certmanager defines what issues a cluster's certificates. The wildcards come from ACME by DNS challenges, or
// else from the platform's private CA. With port 80 open, public hosts can have their own from ACME by HTTP challenges.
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
	if s.UsesPrivateCA() {
		d.Secrets = []plan.Secret{plan.AuthorityCertificate, plan.AuthorityKey}
	}
	d.Cluster = func(g *plan.Graph) (plan.Body, error) {
		main := plan.Stage{Objects: release(s, g.Component(name)).Objects(), Defines: []string{"cert-manager.io"}}
		config, err := issuerStages(s.Certificates, g)
		if g.UsesHTTPIssuer() {
			config = append(config, httpStage(s.Certificates, g))
		}
		return plan.Body{Stages: append([]plan.Stage{main}, config...)}, err
	}
	d.Gaps = func(g *plan.Graph, report plan.Report) { reportGaps(s, g, report) }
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
	if !s.UsesPrivateCA() {
		// The cluster's own DNS answers for the internal subdomain, and would hide the challenge's record.
		v.Nameservers, v.NameserversOnly = cmp.Or(strings.Join(s.Certificates.Resolvers, ","), publicResolvers), true
	}
	return helm.Release{
		Namespace: name, Name: name, Values: v,
		Repository: "https://charts.jetstack.io", Chart: name, Version: cmp.Or(s.Versions[name], chartVersion),
	}
}

// Wildcard returns the object that keeps an ingress's default certificate.
func Wildcard(site plan.Site, namespace string, host plan.Text) plan.Object {
	object := certificate(site, namespace, kube.IngressCertificate, host, site.Authority.Issuer)
	object.Ready = kube.ReadyCondition
	if site.Authority.HasChanged() {
		// The new issuer waits for pods that wait for the ingress, so the former authority's certificate has to do.
		object.Ready = "has(status.notAfter)"
	}
	return object
}

// HostCertificate returns the object that keeps the certificate of one hostname.
func HostCertificate(site plan.Site, namespace string, c plan.HostCertificate) plan.Object {
	issuer := site.Authority.Issuer
	if c.ByHTTP {
		issuer = site.Authority.HTTPIssuer
	}
	object := certificate(site, namespace, c.Name, c.Host.Text(), issuer)
	object.Ready = kube.ReadyCondition
	return object
}

// certificate returns the object that keeps a certificate for host in the Secret of the same name.
func certificate(site plan.Site, namespace, name string, host plan.Text, issuer string) plan.Object {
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
	}{name, []plan.Text{host}, privateKey{"ECDSA"}, issuerRef{"ClusterIssuer", issuer}}}
	if site.PrivateCA && issuer == site.Authority.Issuer {
		// cert-manager does not notice that an issuer has a new CA, but it issues again for a new subject.
		object.CARevisionField = []string{"spec", "subject", "serialNumber"}
	}
	return object
}
