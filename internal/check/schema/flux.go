package schema

// Flux is the project whose Go types are built in beside those of Kubernetes.
var Flux = &Project{Name: "Flux", Release: "2.9", Repository: "fluxcd/flux2", coming: "zoom incident.io"}

// A FluxKind says which releases of Flux serve a kind.
type FluxKind struct {
	// Controller is the component that brings the kind's CRD.
	Controller string
	// Versions starts with the newest.
	Versions []FluxVersion
}

// A FluxVersion is an API version, with the release that brought it and the first one without it. Came is empty for a
// version that 2.0 has, and Removed for one that is still served.
type FluxVersion struct{ Name, Came, Removed string }

// FluxKinds holds the kinds by Kind.group. It is drawn from the CRDs of each release from 2.0 on.
var FluxKinds = map[string]FluxKind{
	"GitRepository.source.toolkit.fluxcd.io":    {"source-controller", afterBetas("v1", "", "2.8")},
	"HelmRepository.source.toolkit.fluxcd.io":   {"source-controller", afterBetas("v1", "2.3", "2.8")},
	"HelmChart.source.toolkit.fluxcd.io":        {"source-controller", afterBetas("v1", "2.3", "2.8")},
	"Bucket.source.toolkit.fluxcd.io":           {"source-controller", afterBetas("v1", "2.4", "2.8")},
	"ExternalArtifact.source.toolkit.fluxcd.io": {"source-controller", []FluxVersion{{"v1", "2.7", ""}}},
	"OCIRepository.source.toolkit.fluxcd.io": {
		"source-controller", []FluxVersion{{"v1", "2.6", ""}, {"v1beta2", "", "2.8"}},
	},
	"ArtifactGenerator.source.extensions.fluxcd.io": {"source-watcher", []FluxVersion{{"v1beta1", "2.7", ""}}},

	"Kustomization.kustomize.toolkit.fluxcd.io": {"kustomize-controller", afterBetas("v1", "", "2.8")},
	"HelmRelease.helm.toolkit.fluxcd.io": {
		"helm-controller", []FluxVersion{{"v2", "2.3", ""}, {"v2beta2", "2.2", "2.8"}, {"v2beta1", "", "2.7"}},
	},

	"Alert.notification.toolkit.fluxcd.io":    {"notification-controller", afterBetas("v1beta3", "2.2", "2.9")},
	"Provider.notification.toolkit.fluxcd.io": {"notification-controller", afterBetas("v1beta3", "2.2", "2.9")},
	"Receiver.notification.toolkit.fluxcd.io": {"notification-controller", afterBetas("v1", "", "2.9")},

	"ImageRepository.image.toolkit.fluxcd.io": {"image-reflector-controller", afterBetas("v1", "2.7", "2.9")},
	"ImagePolicy.image.toolkit.fluxcd.io":     {"image-reflector-controller", afterBetas("v1", "2.7", "2.9")},
	"ImageUpdateAutomation.image.toolkit.fluxcd.io": {
		"image-automation-controller",
		[]FluxVersion{{"v1", "2.7", ""}, {"v1beta2", "2.3", "2.9"}, {"v1beta1", "", "2.7"}},
	},
}

// afterBetas returns the usual history: 2.0 has v1beta1 and v1beta2, of which 2.7 removed the first.
func afterBetas(name, came, secondBetaRemoved string) []FluxVersion {
	return []FluxVersion{{name, came, ""}, {"v1beta2", "", secondBetaRemoved}, {"v1beta1", "", "2.7"}}
}
