package rendered

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	croftcheck "github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/report"
	"github.com/croft/croft/internal/check/rules"
	"github.com/croft/croft/internal/tree"
)

const middlewaresKey = "traefik.ingress.kubernetes.io/router.middlewares"

// checkSound checks what must hold of any cluster. Reconciling has already checked the stages' order, their sources
// and variables, and the objects' names, namespaces and kinds.
func (c *cluster) checkSound() {
	c.checkPods()
	c.checkServices()
	c.checkRoutes()
	c.checkCustomResources()
	c.checkHostPorts()
	files := fstest.MapFS{}
	for name, content := range c.files {
		files[name] = &fstest.MapFile{Data: content}
	}
	check(c.t, findNothing(files))
}

// findNothing runs croft check on a tree, and fails even on a warning.
func findNothing(files fs.FS) error {
	options := croftcheck.Options{Entries: []string{tree.Entry}}
	result, err := croftcheck.Run(context.Background(), files, rules.All, options)
	if err == nil && result.Fails(croftcheck.Warning) {
		err = errors.New(report.Findings(result, func(_ croftcheck.Severity, text string) string { return text }))
	}
	return err
}

// insideAddress matches a Service's name and port, wherever a program is told them.
var insideAddress = regexp.MustCompile(`([a-z0-9-]+)\.([a-z0-9-]+)\.svc\.cluster\.local:([0-9]+)`)

func (c *cluster) checkPods() {
	for _, p := range c.pods() {
		if account := p.Spec.ServiceAccountName; account != "" {
			c.need(p.owner.stage, "ServiceAccount", p.owner.Namespace, account)
		}
		for _, container := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
			for _, match := range insideAddress.FindAllStringSubmatch(fmt.Sprint(c.start(p, container)), -1) {
				c.checkBackend(p.owner, match[2], match[1], intstr.Parse(match[3]).IntVal)
			}
			probes := []*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe}
			for _, probe := range probes {
				if probe == nil {
					continue
				}
				wrongHTTPPort := probe.HTTPGet != nil && !p.listensOn(probe.HTTPGet.Port)
				wrongTCPPort := probe.TCPSocket != nil && !p.listensOn(probe.TCPSocket.Port)
				if wrongHTTPPort || wrongTCPPort {
					c.t.Errorf("%s probes a port that it lacks", p.owner)
				}
			}
		}
	}
	for _, o := range c.all("ClusterRoleBinding") {
		binding := as[rbacv1.ClusterRoleBinding](c.t, o)
		c.need(o.stage, binding.RoleRef.Kind, "", binding.RoleRef.Name)
		for _, subject := range binding.Subjects {
			c.need(o.stage, subject.Kind, subject.Namespace, subject.Name)
		}
	}
}

func (p pod) listensOn(port intstr.IntOrString) bool {
	return slices.ContainsFunc(p.Spec.Containers[0].Ports, func(own corev1.ContainerPort) bool {
		return port == intstr.FromString(own.Name) || port == intstr.FromInt32(own.ContainerPort)
	})
}

func (c *cluster) checkServices() {
	pods := c.pods()
	for _, o := range c.all("Service") {
		service := as[corev1.Service](c.t, o)
		if service.Name == "upstream" && service.Spec.Selector == nil {
			continue // it leads out of the cluster
		}
		for _, port := range service.Spec.Ports {
			serves := func(p pod) bool {
				selected := labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(p.Labels))
				return p.owner.Namespace == o.Namespace && selected && p.listensOn(port.TargetPort)
			}
			if !slices.ContainsFunc(pods, serves) {
				c.t.Errorf("no pod is behind port %d of %s", port.Port, o)
			}
		}
	}
}

func (c *cluster) checkBackend(caller *object, namespace, name string, port int32) {
	isCalled := func(p corev1.ServicePort) bool { return p.Port == port }
	switch {
	case c.find("HelmRelease", namespace, namespace) != nil: // the chart makes the Service
	case c.find("Cluster", namespace, strings.TrimSuffix(name, "-rw")) != nil:
		equal(c.t, "the operator's Service", fmt.Sprint(name, ":", port), "postgres-rw:5432")
	case !slices.ContainsFunc(as[corev1.Service](c.t, c.get("Service", namespace, name)).Spec.Ports, isCalled):
		c.t.Errorf("%s calls port %d of the Service %s/%s, which has no such port", caller, port, namespace, name)
	}
}

func (c *cluster) checkRoutes() {
	middlewares, hosts := map[string]bool{}, map[string]*object{}
	for _, o := range c.all("Middleware") {
		id := o.Namespace + "-" + o.Name + "@kubernetescrd"
		if middlewares[id] {
			c.t.Errorf("Traefik would know two middlewares as %s", id)
		}
		middlewares[id] = true
	}
	for _, o := range c.all("Ingress") {
		for _, id := range guardsOf(o) {
			if !middlewares[id] {
				c.t.Errorf("%s names the middleware %s, which does not exist", o, id)
			}
		}
		ingress := as[networkingv1.Ingress](c.t, o)
		c.get("IngressClass", "", *ingress.Spec.IngressClassName)
		for _, rule := range ingress.Spec.Rules {
			if rule.HTTP == nil {
				c.need(o.stage, "Certificate", o.Namespace, ingress.Spec.TLS[0].SecretName)
				continue
			}
			if other := hosts[rule.Host]; other != nil && other.Namespace != o.Namespace {
				c.t.Errorf("%s and %s both serve %s", o, other, rule.Host)
			}
			hosts[rule.Host] = o
			for _, route := range rule.HTTP.Paths {
				c.checkBackend(o, o.Namespace, route.Backend.Service.Name, route.Backend.Service.Port.Number)
			}
		}
	}
}

func guardsOf(ingress *object) []string {
	return strings.FieldsFunc(ingress.Annotations[middlewaresKey], func(r rune) bool { return r == ',' })
}

type helmRelease struct {
	Chart struct {
		Spec struct {
			Version   string
			SourceRef reference
		}
	}
	ChartRef   *reference
	ValuesFrom []reference
}

type certificate struct {
	SecretName string
	DNSNames   []string
	IssuerRef  reference
}

type issuer struct {
	CA   *struct{ SecretName string }
	ACME *struct {
		Email   string
		Solvers []struct {
			HTTP01 *struct {
				Ingress struct {
					IngressClassName string
					IngressTemplate  struct {
						Metadata struct{ Annotations json.RawMessage }
					}
				}
			}
			DNS01 struct {
				Cloudflare *struct{ APITokenSecretRef reference }
				RFC2136    *struct{ TSIGSecretSecretRef reference }
				Route53    *struct{ SecretAccessKeySecretRef reference }
			}
		}
	}
}

// credential returns the value of the Secret that an issuer signs or answers challenges with.
func (c *cluster) credential(o *object) string {
	var key reference
	if spec := specOf[issuer](c.t, o); spec.CA != nil {
		key = reference{Name: spec.CA.SecretName, Key: "tls.key"}
	} else if dns := spec.ACME.Solvers[0].DNS01; dns.Cloudflare != nil {
		key = dns.Cloudflare.APITokenSecretRef
	} else if dns.RFC2136 != nil {
		key = dns.RFC2136.TSIGSecretSecretRef
	} else {
		key = dns.Route53.SecretAccessKeySecretRef
	}
	// A ClusterIssuer reads from cert-manager's own namespace.
	reader := *o
	reader.Namespace = "cert-manager"
	return c.entry(&reader, "Secret", key.Name, key.Key)
}

func (c *cluster) checkCustomResources() {
	for _, o := range c.objects {
		switch o.Kind {
		case "HelmRelease":
			release := specOf[helmRelease](c.t, o)
			source := release.Chart.Spec.SourceRef
			if release.ChartRef != nil {
				source = *release.ChartRef
			}
			c.need(o.stage, source.Kind, o.Namespace, source.Name)
			for _, values := range release.ValuesFrom {
				c.entry(o, values.Kind, values.Name, "values.yaml")
			}
		case "Database", "DatabaseRole":
			spec := specOf[struct{ Cluster, PasswordSecret reference }](c.t, o)
			c.need(o.stage, "Cluster", o.Namespace, spec.Cluster.Name)
			if o.Kind == "DatabaseRole" {
				c.entry(o, "Secret", spec.PasswordSecret.Name, "password")
			}
		case "ClusterIssuer":
			if acme := specOf[issuer](c.t, o).ACME; acme == nil || acme.Solvers[0].HTTP01 == nil {
				c.credential(o)
			}
		case "Certificate":
			from := specOf[certificate](c.t, o).IssuerRef
			c.get(from.Kind, "", from.Name)
			if o.Name == "wildcard" { // nothing waits for a host's own, which is issued whenever its issuer comes
				c.need(o.stage, from.Kind, "", from.Name)
			}
		case "TLSStore":
			type tlsStore struct{ DefaultCertificate struct{ SecretName string } }
			secret := specOf[tlsStore](c.t, o).DefaultCertificate.SecretName
			wildcard := specOf[certificate](c.t, c.get("Certificate", o.Namespace, "wildcard"))
			equal(c.t, "the Secret of "+o.String(), secret, wildcard.SecretName)
		}
	}
}

var listenFlag = regexp.MustCompile(`^--(?:entryPoints\.[\w-]+\.address|web\.listen-address)=(.*)$`)

// sockets lists the addresses that a program on its node's network binds.
func (c *cluster) sockets(p pod) (sockets []string) {
	for _, arg := range c.start(p, p.Spec.Containers[0]).Args {
		if match := listenFlag.FindStringSubmatch(arg); match != nil {
			sockets = append(sockets, match[1])
		}
	}
	return sockets
}

// checkHostPorts takes all such programs to be on one node, as they are on the ingress node.
func (c *cluster) checkHostPorts() {
	owners := map[string]*object{}
	for _, p := range c.pods() {
		// No argument says what an app binds. croft check compares the ports that it declares, node by node.
		if !p.Spec.HostNetwork || c.isApp(p.owner.Namespace) {
			continue
		}
		claims := c.sockets(p)
		if claims == nil {
			c.t.Errorf("the reader cannot tell what %s binds", p.owner)
		}
		// To the scheduler, a declared port is taken on all of the node's addresses.
		for _, port := range p.Spec.Containers[0].Ports {
			claims = append(claims, fmt.Sprint("host port ", port.ContainerPort))
		}
		for _, claim := range claims {
			if other := owners[claim]; other != nil {
				c.t.Errorf("%s and %s both take %s", p.owner, other, claim)
			}
			owners[claim] = p.owner
		}
	}
}

func (c *cluster) isApp(name string) bool {
	for file := range c.files {
		if strings.HasPrefix(file, "nodes/") && strings.HasSuffix(file, ".k8s/"+name+"/ks.yaml") {
			return true
		}
	}
	return false
}

// checkHidden looks for values in the clear.
func (r repository) checkHidden(t tester, values ...string) {
	t.Helper()
	for name, content := range r {
		content = ciphertext.ReplaceAll(content, nil)
		for _, value := range values {
			if strings.Contains(name, value) || bytes.Contains(content, []byte(value)) {
				t.Errorf("%s gives away %q", name, value)
			}
		}
	}
}

// ciphertext is random, and could spell a short value by chance.
var ciphertext = regexp.MustCompile(`ENC\[AES256_GCM,[^\]]*\]|(?s:-----BEGIN AGE.*?-----END AGE)|age1\w{58}`)
