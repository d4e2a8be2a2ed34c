package charts

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts/helm"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

// A Rendering is what came of a release's chart. It is empty if charts are not rendered.
type Rendering struct {
	// Objects holds what the chart makes, all of which is among the cluster's objects.
	Objects []*fluxbuild.Object
	// Tentative holds instead what it made of values that are not all known. The cluster may get others, so these are
	// not among its objects.
	Tentative []*fluxbuild.Object
	// Refusals says why Helm is sure not to install it, and Gaps what could not be checked.
	Refusals []RefusalError
	Gaps     []string
	// UnlistedVersion is the version or the range that it asks for, if the chart's repository lists none that fits.
	UnlistedVersion fluxbuild.Value
	// Secrets holds the values that come from a Secret, which no message may repeat.
	Secrets []fluxbuild.Value

	whole  bool
	survey *helm.Survey
}

// A RefusalError is a reason for which Helm does not install a release.
type RefusalError struct {
	At fluxbuild.Value
	// Message completes a sentence that starts with the release.
	Message, Fix string
}

// Definitions returns the chart's CRDs, even tentative ones.
func (r *Rendering) Definitions() []fluxbuild.Value {
	var definitions []fluxbuild.Value
	for _, o := range slices.Concat(r.Objects, r.Tentative) {
		if o.Type == schema.CRDType {
			definitions = append(definitions, o.Get())
		}
	}
	return definitions
}

// MayCreate reports whether the chart lets its programs make or change a resource, such as "secrets".
func (r *Rendering) MayCreate(resource string) bool {
	lists := func(list fluxbuild.Value, words ...string) bool {
		return slices.ContainsFunc(list.Items(), func(item fluxbuild.Value) bool {
			return item.Text() == "*" || slices.Contains(words, item.Text())
		})
	}
	return slices.ContainsFunc(r.Objects, func(o *fluxbuild.Object) bool {
		if o.Group != "rbac.authorization.k8s.io" {
			return false
		}
		isAdministrator := slices.Contains([]string{"cluster-admin", "admin", "edit"}, o.Get("roleRef", "name").Text())
		return isAdministrator || slices.ContainsFunc(o.Select("rules.*"), func(rule fluxbuild.Value) bool {
			return lists(rule.Get("resources"), resource) && lists(rule.Get("verbs"), "create", "update", "patch")
		})
	})
}

// RunsHook reports whether the chart runs a pod of its own while it is installed.
func (r *Rendering) RunsHook() bool {
	return slices.ContainsFunc(r.Objects, func(o *fluxbuild.Object) bool {
		return (o.Kind == "Job" || o.Kind == "Pod") && o.Annotation(hookAnnotation).Exists()
	})
}

// AsksAbout reports whether a rendered chart may leave out objects of an API group where the cluster does not serve it.
func (r *Rendering) AsksAbout(group string) bool {
	return r.survey.AsksAny || slices.ContainsFunc(r.survey.Asks, func(asked string) bool {
		return strings.HasPrefix(asked, group+"/")
	})
}

// CRDsFirst reports whether a rendered chart has CRDs that are applied even if the rest of it cannot be.
func (r *Rendering) CRDsFirst() bool { return r.survey.CRDsFirst }
