package traefik

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
)

// A dnsProvider is one of Traefik's, with the variables that set it up.
type dnsProvider struct {
	name string
	env  map[string]plan.Text
}

// A solver says what one of cert-manager's is to Traefik: a provider, and a variable for each field.
type solver struct {
	provider  string
	variables map[string]string
}

const (
	tsigAlgorithm = "RFC2136_TSIG_ALGORITHM"
	// ignoreCNAME is cert-manager's default. Otherwise a wildcard CNAME would lead the challenge into another zone.
	ignoreCNAME = "LEGO_DISABLE_CNAME_SUPPORT"
)

// solvers holds cert-manager's own solvers by name, but for acmeDNS, whose accounts Traefik keeps in another way.
var solvers = map[string]solver{
	"akamai": {"edgedns", map[string]string{
		"serviceConsumerDomain": "AKAMAI_HOST", "clientTokenSecretRef": "AKAMAI_CLIENT_TOKEN",
		"clientSecretSecretRef": "AKAMAI_CLIENT_SECRET", "accessTokenSecretRef": "AKAMAI_ACCESS_TOKEN",
	}},
	"azureDNS": {"azuredns", map[string]string{
		"clientID": "AZURE_CLIENT_ID", "clientSecretSecretRef": "AZURE_CLIENT_SECRET", "tenantID": "AZURE_TENANT_ID",
		"subscriptionID": "AZURE_SUBSCRIPTION_ID", "resourceGroupName": "AZURE_RESOURCE_GROUP",
		"hostedZoneName": "AZURE_ZONE_NAME",
	}},
	"cloudDNS": {"gcloud", map[string]string{
		"project": "GCE_PROJECT", "serviceAccountSecretRef": "GCE_SERVICE_ACCOUNT", "hostedZoneName": "GCE_ZONE_ID",
	}},
	"cloudflare": {"cloudflare", map[string]string{
		"apiTokenSecretRef": "CF_DNS_API_TOKEN", "email": "CF_API_EMAIL", "apiKeySecretRef": "CF_API_KEY",
	}},
	"digitalocean": {"digitalocean", map[string]string{"tokenSecretRef": "DO_AUTH_TOKEN"}},
	"rfc2136": {"rfc2136", map[string]string{
		"nameserver": "RFC2136_NAMESERVER", "tsigKeyName": "RFC2136_TSIG_KEY", "tsigAlgorithm": tsigAlgorithm,
		"tsigSecretSecretRef": "RFC2136_TSIG_SECRET",
	}},
	"route53": {"route53", map[string]string{
		"region": "AWS_REGION", "hostedZoneID": "AWS_HOSTED_ZONE_ID", "role": "AWS_ASSUME_ROLE_ARN",
		"accessKeyID": "AWS_ACCESS_KEY_ID", "accessKeyIDSecretRef": "AWS_ACCESS_KEY_ID",
		"secretAccessKeySecretRef": "AWS_SECRET_ACCESS_KEY",
	}},
}

// tsigAlgorithms holds the names that DNS has for those that Traefik can sign with.
var tsigAlgorithms = map[plan.Text]plan.Text{
	"HMACSHA1": "hmac-sha1.", "HMACSHA256": "hmac-sha256.", "HMACSHA512": "hmac-sha512.",
}

// checkDNSProvider finds what in certificates only cert-manager can do.
func checkDNSProvider(s *spec.Spec, report plan.Report) {
	if !s.UsesPrivateCA() {
		dnsProviderOf(s.Certificates, report)
	}
}

// dnsProviderOf returns the provider that answers the DNS-01 challenges, and reports what it cannot be told.
func dnsProviderOf(c *spec.Certificates, report plan.Report) dnsProvider {
	p := dnsProvider{name: c.DNS, env: map[string]plan.Text{ignoreCNAME: "true"}}
	algorithmAt := spec.Path{"certificates", "rfc2136", "algorithm"}
	switch {
	case c.DNS == "cloudflare":
		p.env["CF_DNS_API_TOKEN"] = "((secret.CLOUDFLARE_API_TOKEN))"
	case c.RFC2136 != nil:
		p.env["RFC2136_NAMESERVER"] = plan.Literal(c.RFC2136.Nameserver)
		p.env["RFC2136_TSIG_KEY"] = plan.Literal(c.RFC2136.KeyName)
		p.env["RFC2136_TSIG_SECRET"] = "((secret.TSIG_SECRET))"
		p.env[tsigAlgorithm] = plan.Literal(c.RFC2136.Algorithm)
	default:
		p.readSolver(c, report)
		algorithmAt = spec.Path{"certificates", "solver", "rfc2136"}
	}
	if p.name != "rfc2136" {
		return p
	}
	algorithm, canSign := tsigAlgorithms[plan.Text(strings.ToUpper(string(p.env[tsigAlgorithm])))]
	if !canSign {
		report(algorithmAt, "croft serve signs updates only with HMACSHA1, HMACSHA256 or HMACSHA512; "+
			"make a key for one of those, and name its algorithm")
	}
	p.env[tsigAlgorithm] = algorithm
	// The default is a minute between two names of one certificate.
	p.env["RFC2136_SEQUENCE_INTERVAL"] = "5"
	return p
}

// readSolver sets p up as certificates.solver would cert-manager.
func (p *dnsProvider) readSolver(c *spec.Certificates, report plan.Report) {
	at := spec.Path{"certificates", "solver"}
	var section map[string]yaml.Node
	_ = c.Solver.Decode(&section) // what is no mapping names no solver
	const strategy = "cnameStrategy"
	if section[strategy].Value == "Follow" {
		delete(p.env, ignoreCNAME)
	}
	delete(section, strategy)
	names := slices.Collect(maps.Keys(section))
	if len(names) != 1 || solvers[names[0]].provider == "" {
		report(at, "croft serve takes one of the solvers "+prose.List(slices.Sorted(maps.Keys(solvers)))+
			"; any other needs a cluster")
		return
	}
	known, node := solvers[names[0]], section[names[0]]
	p.name, at = known.provider, append(at, names[0])
	var fields map[string]yaml.Node
	if node.Decode(&fields) != nil {
		report(at, "must be a mapping of the solver's fields")
	}
	for field, value := range fields {
		fieldAt := slices.Concat(at, spec.Path{field})
		if known.variables[field] == "" {
			report(fieldAt, "needs a cluster; of this solver's fields, croft serve takes "+
				prose.List(slices.Sorted(maps.Keys(known.variables))))
			continue
		}
		text, err := solverValue(c, field, &value)
		if err != nil {
			report(fieldAt, err.Error())
		}
		p.env[known.variables[field]] = text
	}
}

// solverValue returns the text of a solver's field or, if that refers to a Secret, the credential that it means.
func solverValue(c *spec.Certificates, field string, value *yaml.Node) (text plan.Text, err error) {
	if !strings.HasSuffix(field, "SecretRef") {
		if value.Decode(&text) != nil {
			return "", errors.New("must be a single value")
		}
		return text, nil
	}
	var reference struct{ Name, Key string }
	_ = value.Decode(&reference) // what has another shape refers to no credential
	text, isGiven := c.Credentials[reference.Key]
	if reference.Name != "dns-credentials" || !isGiven {
		return "", errors.New("croft serve has no Secrets but certificates.credentials; " +
			"refer to one of its keys, as in {name: dns-credentials, key: token}")
	}
	return text, nil
}
