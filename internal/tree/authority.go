package tree

import (
	"cmp"
	_ "embed"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

const (
	// authorityConfigMap records the authority for the next render. Nothing in the cluster reads it.
	authorityConfigMap = "certificate-authority"
	authorityFile      = "infra/" + kube.SubstitutionsStage + "/app/configmap-" + authorityConfigMap + ".yaml"
	// firstIssuerFile tells the authority of a tree that has no record of it.
	firstIssuerFile = "infra/cert-manager/config/clusterissuer-" + plan.FirstIssuer + ".yaml"

	// issuerKey is the annotation by which a stage shows that it was made for the new issuer.
	issuerKey = "croft/issuer"
)

// authorityRecord is a [plan.CertificateAuthority] as the data of a ConfigMap.
type authorityRecord struct {
	ID              string `json:"id" yaml:"id"`
	Issuer          string `json:"issuer" yaml:"issuer"`
	HTTPIssuer      string `json:"httpIssuer,omitempty" yaml:"httpIssuer"`
	FormerHTTP      string `json:"formerHTTP,omitempty" yaml:"formerHTTP"`
	FirstCARevision string `json:"firstCARevision,omitempty" yaml:"firstCARevision"`
	FormerPrivateCA string `json:"formerPrivateCA,omitempty" yaml:"formerPrivateCA"`
	Roots           string `json:"roots,omitempty" yaml:"roots"`
	FormerRoots     string `json:"formerRoots,omitempty" yaml:"formerRoots"`
}

func (r *renderer) recordAuthority(s *stage) {
	a := r.Plan.Site.Authority
	record := authorityRecord{
		ID: a.ID, Issuer: a.Issuer, HTTPIssuer: a.HTTPIssuer, FirstCARevision: r.firstCARevision(),
		Roots: strings.Join(a.Roots, ""), FormerRoots: strings.Join(a.FormerRoots, ""),
	}
	if a.FormerPrivateCA {
		record.FormerPrivateCA = "true"
	}
	if a.FormerHTTP {
		record.FormerHTTP = "true"
	}
	r.add(s, "", plan.Object{
		APIVersion: "v1", Kind: "ConfigMap", Namespace: kube.FluxNamespace, Name: authorityConfigMap,
		Fields: map[string]authorityRecord{"data": record},
	})
}

var (
	pemCertificate = regexp.MustCompile(`-----BEGIN CERTIFICATE-----\n[A-Za-z0-9+/=\n]+-----END CERTIFICATE-----\n`)
	issuerName     = regexp.MustCompile(`^[a-z0-9-]+$`)
	fluxVariable   = regexp.MustCompile(`\$\{\w+\}`)
)

// LastAuthority returns the authority that a tree was rendered with. read returns the text of one of its files, or "".
// server is the ACME server that croft.yaml has now, if any.
func LastAuthority(read func(path string) string, server string) (last plan.CertificateAuthority, found bool) {
	var configMap struct {
		Data authorityRecord `yaml:"data"`
	}
	err := yaml.Unmarshal([]byte(read(authorityFile)), &configMap)
	record := configMap.Data
	if err != nil || record.ID == "" || !issuerName.MatchString(record.Issuer) {
		return authorityOfIssuer(read(firstIssuerFile), server)
	}
	return plan.CertificateAuthority{
		ID: record.ID, Issuer: record.Issuer, FirstCARevision: record.FirstCARevision,
		HTTPIssuer: record.HTTPIssuer, FormerHTTP: record.FormerHTTP == "true",
		Roots:           pemCertificate.FindAllString(record.Roots, -1),
		FormerRoots:     pemCertificate.FindAllString(record.FormerRoots, -1),
		FormerPrivateCA: record.FormerPrivateCA == "true",
	}, true
}

func authorityOfIssuer(manifest, server string) (last plan.CertificateAuthority, found bool) {
	var issuer struct {
		Spec *struct {
			ACME struct {
				Server string `yaml:"server"`
			} `yaml:"acme"`
		} `yaml:"spec"`
	}
	if yaml.Unmarshal([]byte(manifest), &issuer) != nil || issuer.Spec == nil {
		return last, false
	}
	last.Issuer = plan.FirstIssuer
	switch written := issuer.Spec.ACME.Server; {
	case written == "":
		last.ID = plan.PrivateCAID
	case mayStandFor(written, server):
		last.ID = plan.ACMEID(server)
	default:
		last.ID = plan.ACMEID(written)
	}
	return last, true
}

// mayStandFor reports whether Flux's substitution can make text of what is written.
func mayStandFor(written, text string) bool {
	literals := fluxVariable.Split(written, -1)
	for i := range literals {
		literals[i] = regexp.QuoteMeta(literals[i])
	}
	return regexp.MustCompile("^" + strings.Join(literals, "[^/]+") + "$").MatchString(text)
}

func (r *renderer) firstCARevision() string {
	site := r.Plan.Site
	if !site.PrivateCA {
		return site.Authority.FirstCARevision
	}
	return cmp.Or(site.Authority.FirstCARevision, r.vault.Revision(plan.AuthorityCertificate.Name))
}

// followPrivateCA sets the field of an object that has to change when the private CA is replaced.
func (r *renderer) followPrivateCA(object plan.Object, node *yaml.Node) {
	revision := r.vault.Revision(plan.AuthorityCertificate.Name)
	if object.CARevisionField != nil && revision != r.firstCARevision() {
		set(node, revision, object.CARevisionField...)
	}
}

//go:embed trusts_issuer.cel
var trustsIssuer string

// awaitTrust holds a stage back until the pods that call the routes have been replaced by ones that trust its issuer.
func (r *renderer) awaitTrust(held *stage) {
	issuer := r.Plan.Site.Authority.Revision()
	var terms []string
	for line := range strings.Lines(strings.ReplaceAll(trustsIssuer, "ISSUER", strconv.Quote(issuer))) {
		if !strings.HasPrefix(line, "//") {
			terms = append(terms, strings.TrimSpace(line))
		}
	}
	held.readyExpr = map[string]string{}
	for _, s := range r.stages {
		hasPods := s.component != nil && (s.phase == main || s.external != nil)
		if hasPods && callsRoutes(r.units[s.component.Name]) {
			s.annotations = map[string]string{issuerKey: issuer}
			held.dependsOn[s.name], held.readyExpr[s.name] = true, strings.Join(terms, " ")
		}
	}
}
