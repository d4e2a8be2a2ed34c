package certmanager

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const credentialsName = "dns-credentials"

type issuerSpec struct {
	CA   *caIssuer   `json:"ca,omitempty"`
	ACME *acmeIssuer `json:"acme,omitempty"`
}

type caIssuer struct {
	SecretName string `json:"secretName"`
}

type acmeIssuer struct {
	Server     string    `json:"server"`
	CABundle   []byte    `json:"caBundle,omitempty"`
	Email      string    `json:"email"`
	PrivateKey secretKey `json:"privateKeySecretRef"`
	Solvers    []solver  `json:"solvers"`
}

type secretKey struct {
	Name string `json:"name"`
	Key  string `json:"key,omitempty"`
}

type solver struct {
	// DNS01 is a provider, or the user's own YAML.
	DNS01  any         `json:"dns01,omitempty"`
	HTTP01 *httpSolver `json:"http01,omitempty"`
}

type provider struct {
	Cloudflare *cloudflare `json:"cloudflare,omitempty"`
	RFC2136    *rfc2136    `json:"rfc2136,omitempty"`
}

type cloudflare struct {
	Token secretKey `json:"apiTokenSecretRef"`
}

type rfc2136 struct {
	Nameserver string    `json:"nameserver"`
	KeyName    string    `json:"tsigKeyName"`
	Algorithm  string    `json:"tsigAlgorithm"`
	Secret     secretKey `json:"tsigSecretSecretRef"`
}

// issuerStages returns the stages with the wildcards' ClusterIssuer and what it reads.
func issuerStages(c *spec.Certificates, g *plan.Graph) (stages []plan.Stage, err error) {
	authority := g.Site.Authority
	secret := plan.SecretObject{Namespace: name, Name: credentialsName}
	var issuer issuerSpec
	if g.Site.PrivateCA {
		secret.Name, secret.Type = kube.PrivateCASecret, "kubernetes.io/tls"
		secret.Data = []plan.File{
			{Name: "tls.crt", Content: plan.AuthorityCertificate.Ref()},
			{Name: "tls.key", Content: plan.AuthorityKey.Ref()},
		}
		if others := g.OtherDomainsOfPrivateCA(); len(others) > 0 {
			// A render that has to seal this Secret again has the key, and so can widen the CA to a new domain.
			digest := sha256.Sum256([]byte(strings.Join(others, " ")))
			secret.Labels = map[string]string{"croft/other-domains": fmt.Sprintf("sum-%.4x", digest)}
		}
		issuer.CA = &caIssuer{secret.Name}
	} else {
		var dns01 any
		dns01, secret.Data, err = challenge(c)
		issuer.ACME = acme(c, solver{DNS01: dns01})
	}
	config := plan.Stage{Name: "config"}
	if len(secret.Data) > 0 {
		config.Secrets = []plan.SecretObject{secret}
	}
	objects := []plan.Object{clusterIssuer(authority.Issuer, issuer)}
	if !authority.HasChanged() {
		config.Objects = objects
		return []plan.Stage{config}, err
	}
	// The ingresses serve the former certificates until this issuer exists. Its stage is a new one for each authority,
	// which Flux cannot apply before it has read what the stage waits for.
	stages = []plan.Stage{{Name: authority.Issuer, Aside: true, AwaitsTrust: true, Objects: objects}}
	if config.Secrets != nil {
		stages = append(stages, config)
	}
	return stages, err
}

func clusterIssuer(name string, issuer issuerSpec) plan.Object {
	return plan.Object{
		APIVersion: apiVersion, Kind: "ClusterIssuer", Name: name, Spec: issuer, Ready: kube.ReadyCondition,
	}
}

func acme(c *spec.Certificates, only solver) *acmeIssuer {
	return &acmeIssuer{
		Server:   c.Server,
		CABundle: []byte(c.ServerRoots),
		Email:    c.Email,
		// One key serves for an account at each server, so a return to a server finds its account again.
		PrivateKey: secretKey{Name: "acme-account"},
		Solvers:    []solver{only},
	}
}

func challenge(c *spec.Certificates) (dns01 any, credentials []plan.File, err error) {
	read := func(key string, value plan.Text) secretKey {
		credentials = append(credentials, plan.File{Name: key, Content: value})
		return secretKey{credentialsName, key}
	}
	switch c.DNS {
	case "cloudflare":
		dns01 = provider{Cloudflare: &cloudflare{read("api-token", "((secret.CLOUDFLARE_API_TOKEN))")}}
	case "rfc2136":
		r := c.RFC2136
		key := read("tsig-secret", "((secret.TSIG_SECRET))")
		dns01 = provider{RFC2136: &rfc2136{r.Nameserver, r.KeyName, r.Algorithm, key}}
	default:
		for _, key := range slices.Sorted(maps.Keys(c.Credentials)) {
			read(key, c.Credentials[key])
		}
		dns01, err = plan.Value(&c.Solver)
	}
	return dns01, credentials, err
}
