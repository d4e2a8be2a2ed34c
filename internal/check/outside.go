package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

// usualKinds are those that are often made outside git. Any other may be declared too.
var usualKinds = strings.Fields(`Bucket ClusterIssuer ClusterSecretStore ConfigMap CustomResourceDefinition Gateway
	GitRepository HelmChart HelmRelease HelmRepository Issuer Kustomization Middleware Namespace OCIRepository
	PersistentVolumeClaim Secret SecretStore Service ServiceAccount`)

// shortKinds has the short names that kubectl takes.
var shortKinds = map[string]string{
	"cm": "ConfigMap", "crd": "CustomResourceDefinition", "crds": "CustomResourceDefinition",
	"gitrepo": "GitRepository", "helmrepo": "HelmRepository", "hr": "HelmRelease", "ks": "Kustomization",
	"ns": "Namespace", "ocirepo": "OCIRepository", "pvc": "PersistentVolumeClaim", "sa": "ServiceAccount",
	"svc": "Service",
}

// kindOf reads the kind of a declaration as kubectl would. One that looks misspelt is only remarked on, since it may be
// a kind of its own.
func (r *configReader) kindOf(v fluxbuild.Value) string {
	kind := r.text(v)
	lower := strings.ToLower(kind)
	isSpelling := func(usual string) bool { return strings.EqualFold(usual, kind) || fluxbuild.IsPlural(lower, usual) }
	if i := slices.IndexFunc(usualKinds, isSpelling); i >= 0 {
		return usualKinds[i]
	}
	isSlip := func(usual string) bool { return suggest.IsSlip(lower, strings.ToLower(usual)) }
	if i := slices.IndexFunc(usualKinds, isSlip); i >= 0 && shortKinds[lower] == "" {
		r.remark(v, "it declares a %s, a kind that croft does not know (did you mean %q?)", kind, usualKinds[i])
	}
	return cmp.Or(shortKinds[lower], kind)
}

// nameOf reads the namespace and the name of a declaration, which may be written as messages show them.
func (r *configReader) nameOf(item fluxbuild.Value) (namespace, name string) {
	namespace, name = r.text(item.Get("namespace")), r.text(item.Get("name"))
	before, after, hasSlash := strings.Cut(name, "/")
	switch {
	case !hasSlash:
	case namespace == "" || namespace == before:
		return before, after
	default:
		r.remark(item.Get("name"), "it declares nothing, since it gives two namespaces: %s and %s", namespace, before)
	}
	return namespace, name
}

// remark lists a line as not checked. Unlike a mistake, that does not stop the check.
func (r *configReader) remark(at fluxbuild.Value, format string, args ...any) {
	r.remarks = append(r.remarks, newSkip(at.Position().String(), at, fmt.Sprintf(format, args...)))
}

// DeclareCRDs is the fix for a finding about an API group whose CRDs may be installed by hand.
func DeclareCRDs(group string) string {
	return fmt.Sprintf("If its CRD is installed without Flux, write in %s: "+
		"outside: [{kind: CustomResourceDefinition, name: %s}]", ConfigName, group)
}
