package cluster

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/secrets/authority"
)

const certManagerAPI = "/apis/cert-manager.io/v1"

// A certManagerObject is what croft reads of a Certificate, a ClusterIssuer or a Challenge.
type certManagerObject struct {
	Spec struct {
		IssuerRef struct{ Name string }
		// A Certificate has DNSNames, and a Challenge the other two.
		DNSNames []string
		DNSName  string
		Wildcard bool
	}
	Status struct {
		Reason     string
		Conditions []metav1.Condition
	}
}

// A servedCertificate is one that an ingress should serve.
type servedCertificate struct {
	// subject says, in a message, what it is for.
	subject string
	// The Certificate and its Secret have this namespace and name.
	namespace, name string
	isPrivate       bool
}

func servedCertificates(p *plan.Plan) (all []servedCertificate) {
	for _, unit := range p.Units {
		if unit.Role == plan.EdgeIngress || unit.Role == plan.InternalIngress {
			all = append(all, servedCertificate{unit.Name, unit.Namespace, kube.IngressCertificate, p.Site.PrivateCA})
		}
		for _, certificate := range p.Site.HostCertificates(unit.Component) {
			all = append(all, servedCertificate{
				subject:   fmt.Sprintf("the host %q of %s", certificate.Host, unit.Name),
				namespace: p.Performer(unit.Route.Exposure.Ingress()).Namespace, name: certificate.Name,
				isPrivate: p.Site.PrivateCA && !certificate.ByHTTP,
			})
		}
	}
	return all
}

// certificateProblems examines what each ingress serves. Flux cannot tell: to it, any certificate will do.
func (c *Client) certificateProblems(ctx context.Context, p *plan.Plan) (problems []string) {
	for _, wanted := range servedCertificates(p) {
		problem, err := c.certificateProblem(ctx, p, wanted)
		if err != nil {
			problem = fmt.Sprintf("has a certificate that could not be examined: %v", err)
		}
		if problem != "" {
			problems = append(problems, wanted.subject+" "+problem)
		}
	}
	return problems
}

func (c *Client) certificateProblem(ctx context.Context, p *plan.Plan, wanted servedCertificate) (string, error) {
	namespace := wanted.namespace
	path := certManagerAPI + "/namespaces/" + namespace + "/certificates/" + wanted.name
	certificate, err := kubeapi.Get[certManagerObject](ctx, c.api, path)
	if certificate == nil {
		return "", err // the component's own state says that it has not been applied
	}
	served, err := c.readSecret(ctx, namespace, wanted.name)
	if err != nil {
		return "", err
	}
	var waiting string
	switch {
	case served == nil:
		waiting = "has no certificate yet"
	case served.Annotations["cert-manager.io/issuer-name"] != certificate.Spec.IssuerRef.Name:
		waiting = "still serves a certificate from the former authority"
	case !meta.IsStatusConditionTrue(certificate.Status.Conditions, "Ready"):
		waiting = "needs a new certificate"
	}
	if waiting != "" {
		cause, err := c.whyNotIssued(ctx, namespace, certificate)
		return waiting + ": " + prose.OneLine(cause), err
	}

	roots, err := c.presentRoots(ctx, p, wanted.isPrivate)
	if err != nil {
		return "", err
	}
	distrust := verifyChain(served.Data[corev1.TLSCertKey], roots)
	if distrust == nil {
		return "", nil
	}
	remedy := "If it is from a former authority, have it issued again with: kubectl --namespace " + namespace +
		" delete secret " + wanted.name
	if !wanted.isPrivate {
		remedy = "If the ACME server is a staging or a private one, give its roots in certificates.roots. " + remedy
	}
	return fmt.Sprintf("serves a certificate that the authority in croft.yaml does not vouch for: %s. %s",
		prose.OneLine(distrust.Error()), remedy), nil
}

func (c *Client) readSecret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	return kubeapi.Get[corev1.Secret](ctx, c.api, "/api/v1/namespaces/"+namespace+"/secrets/"+name)
}

// whyNotIssued looks at the issuer, at the ACME challenges and then at the Certificate itself.
func (c *Client) whyNotIssued(ctx context.Context, namespace string, certificate *certManagerObject) (string, error) {
	name := certificate.Spec.IssuerRef.Name
	issuer, err := kubeapi.Get[certManagerObject](ctx, c.api, certManagerAPI+"/clusterissuers/"+name)
	if issuer == nil {
		return "Flux makes the issuer " + name + " once the pods that call the ingress trust it", err
	}
	ready := meta.FindStatusCondition(issuer.Status.Conditions, "Ready")
	if ready != nil && ready.Status != metav1.ConditionTrue {
		cause := "the issuer " + name + " is not ready: " + ready.Message
		if strings.Contains(ready.Message, "unknown authority") {
			cause += "; give the authority of the server's own HTTPS in certificates.serverRoots"
		}
		return cause, nil
	}
	path := "/apis/acme.cert-manager.io/v1/namespaces/" + namespace + "/challenges"
	challenges, err := kubeapi.List[certManagerObject](ctx, c.api, path)
	for _, challenge := range challenges {
		name := challenge.Spec.DNSName
		if challenge.Spec.Wildcard {
			name = "*." + name
		}
		if challenge.Status.Reason != "" && slices.Contains(certificate.Spec.DNSNames, name) {
			return challenge.Status.Reason, nil
		}
	}
	issuing := meta.FindStatusCondition(certificate.Status.Conditions, "Issuing")
	if issuing != nil && issuing.Status == metav1.ConditionFalse {
		return issuing.Message, err
	}
	return "cert-manager is issuing one", err
}

// presentRoots returns, in PEM, the roots of the authority in croft.yaml, and not those of the former ones. The private
// CA is read from the cluster, so that no key is needed.
func (c *Client) presentRoots(ctx context.Context, p *plan.Plan, isPrivate bool) (string, error) {
	if !isPrivate {
		return strings.Join(p.Site.Authority.Roots, "") + authority.PublicRoots(), nil
	}
	ca, err := c.readSecret(ctx, p.Performer(plan.CertificateIssuer).Namespace, kube.PrivateCASecret)
	if ca == nil {
		return "", err
	}
	return string(ca.Data[corev1.TLSCertKey]), nil
}

// verifyChain checks a server's certificate, which is followed by its intermediates.
func verifyChain(chain []byte, roots string) error {
	block, intermediates := pem.Decode(chain)
	if block == nil {
		return errors.New("it is not in PEM")
	}
	leaf, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return err
	}
	// The workstation's clock may be behind the issuer's.
	options := x509.VerifyOptions{
		Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: leaf.NotBefore,
	}
	if now := time.Now(); now.After(leaf.NotBefore) {
		options.CurrentTime = now
	}
	options.Roots.AppendCertsFromPEM([]byte(roots))
	options.Intermediates.AppendCertsFromPEM(intermediates)
	if _, err := leaf.Verify(options); err != nil {
		return fmt.Errorf("issued by %q: %w", leaf.Issuer.CommonName, err)
	}
	return nil
}
