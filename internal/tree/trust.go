package tree

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets/authority"
)

// The bundle that pods trust is too large to be in the tree once for each of them. Each Secret holds only variables,
// and Flux joins their values, which are in base64.
const (
	// rootsConfigMap holds the variables that are no secret.
	rootsConfigMap = "trusted-roots"

	publicRootsVariable = "PUBLIC_ROOTS"
	acmeRootsVariable   = "ACME_ROOTS"
	// These two are in cluster-values, since a private CA names the domain.
	privateCAVariable  = "PRIVATE_CA"
	replacedCAVariable = "REPLACED_CA"
)

// joinableBase64 encodes PEM with no padding, so that more base64 can follow it.
func joinableBase64(pem string) string {
	lineBreaks := strings.Repeat("\n", (3-len(pem)%3)%3)
	return base64.StdEncoding.EncodeToString([]byte(pem + lineBreaks))
}

// declareBundle declares the variables that make up the bundle, if the platform needs one. The platform's own
// authority comes first, for programs that read only one certificate.
func (r *renderer) declareBundle() {
	site := r.Plan.Site
	if !site.HasOwnRoots() {
		return
	}
	r.roots = map[string]string{}
	declare := func(name string, source plan.Text) {
		r.variables[name] = variable{source: source, form: pemForm}
		r.bundle += mark{kind: variableMark, name: name}.String()
	}
	declareRoots := func(name, pem string) {
		if pem != "" {
			r.roots[name] = joinableBase64(pem)
			// The source serves only the checksums.
			declare(name, plan.Text(fmt.Sprintf("%x", sha256.Sum256([]byte(pem)))))
		}
	}
	declarePrivateCA := func() {
		declare(privateCAVariable, plan.Ref("secret", plan.AuthorityCertificate.Name))
		if r.vault.Revision(plan.ReplacedAuthorities) != "" {
			declare(replacedCAVariable, plan.Ref("secret", plan.ReplacedAuthorities))
		}
	}
	if site.PrivateCA {
		declarePrivateCA()
	}
	declareRoots(acmeRootsVariable, strings.Join(slices.Concat(site.Authority.Roots, site.Authority.FormerRoots), ""))
	if site.Authority.FormerPrivateCA {
		declarePrivateCA()
	}
	declareRoots(publicRootsVariable, authority.PublicRoots())
}

// callsRoutes reports whether any of a unit's pods opens the platform's routes.
func callsRoutes(unit plan.Unit) bool {
	return unit.PackageCallsRoutes || slices.ContainsFunc(unit.Workloads, func(w plan.Workload) bool {
		return w.CallsRoutes
	})
}

// addBundle gives a unit the Secret with the bundle, if it needs one.
func (r *renderer) addBundle(unit plan.Unit) {
	if r.bundle == "" || !callsRoutes(unit) {
		return
	}
	s := r.mainStage(unit.Component)
	secret := plan.SecretObject{Namespace: unit.Namespace, Name: kube.TrustSecret(unit.Name)}
	s.secrets = append(s.secrets, stageSecret{SecretObject: secret, entries: []entry{{kube.TrustKey, r.bundle}}})
	s.readsRoots = true
	// It is encrypted as every Secret in the tree is, though it holds nothing but the placeholders.
	placeholders := []entry{{kube.TrustKey, forFlux(r.bundle, func(string) {})}}
	s.sealed = append(s.sealed, stageSecret{SecretObject: secret, entries: placeholders, substituted: true})
}

// hasBundle reports whether the pod has to be told whom to trust.
func (p *pod) hasBundle() bool { return p.workload.CallsRoutes && p.bundle != "" }

func (p *pod) mountBundle() {
	if !p.hasBundle() {
		return
	}
	p.inputs = append(p.inputs, entry{kube.TrustKey, p.bundle})
	secret := corev1.SecretProjection{Items: []corev1.KeyToPath{{Key: kube.TrustKey, Path: kube.TrustKey}}}
	secret.Name = kube.TrustSecret(p.unit.Name)
	projected := corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{Secret: &secret}}}
	mount := corev1.VolumeMount{MountPath: plan.AuthorityFile, SubPath: kube.TrustKey, ReadOnly: true}
	p.mount(p.ownVolume("ca"), corev1.VolumeSource{Projected: &projected}, mount)
}

// addRoots gives the stage of the substitutions the roots that are no secret.
func (r *renderer) addRoots(s *stage) {
	if r.bundle != "" {
		r.add(s, "", plan.Object{
			APIVersion: "v1", Kind: "ConfigMap", Namespace: kube.FluxNamespace, Name: rootsConfigMap,
			Fields: map[string]map[string]string{"data": r.roots},
		})
	}
}
