package schema

import "strings"

// Go types do not carry what their markers and the API server's own code demand. These tables hold the part of it that
// people get wrong, by the names that nameOf gives. A test holds Flux's part against Flux's own CRDs.

// choices lists the values of a string type, or of one field.
var choices = map[string]string{
	"core.PullPolicy":                      "Always IfNotPresent Never",
	"core.RestartPolicy":                   "Always OnFailure Never",
	"core.Protocol":                        "TCP UDP SCTP",
	"core.ServiceType":                     "ClusterIP NodePort LoadBalancer ExternalName",
	"core.PersistentVolumeAccessMode":      "ReadWriteOnce ReadWriteOncePod ReadWriteMany ReadOnlyMany",
	"core.PersistentVolumeReclaimPolicy":   "Retain Delete Recycle",
	"core.DNSPolicy":                       "ClusterFirst ClusterFirstWithHostNet Default None",
	"apps.DeploymentStrategyType":          "Recreate RollingUpdate",
	"batch.ConcurrencyPolicy":              "Allow Forbid Replace",
	"networking.PathType":                  "Exact Prefix ImplementationSpecific",
	"networking.PolicyType":                "Ingress Egress",
	"kustomize.BuildMetadataOption":        "originAnnotations transformerAnnotations",
	"kustomize.Decryption.provider":        "sops",
	"kustomize.SubstituteReference.kind":   "ConfigMap Secret",
	"meta.ValuesReference.kind":            "ConfigMap Secret",
	"helm.CRDsPolicy":                      "Skip Create CreateReplace",
	"helm.DriftDetection.mode":             "enabled warn disabled",
	"helm.InstallStrategy.name":            "RemediateOnFailure RetryOnFailure",
	"helm.UpgradeStrategy.name":            "RemediateOnFailure RetryOnFailure",
	"helm.UpgradeRemediation.strategy":     "rollback uninstall",
	"helm.Uninstall.deletionPropagation":   "background foreground orphan",
	"helm.Upgrade.serverSideApply":         "enabled disabled auto",
	"helm.Rollback.serverSideApply":        "enabled disabled auto",
	"helm.WaitStrategy.name":               "poller legacy",
	"source.HelmRepositorySpec.type":       "default oci",
	"source.HelmRepositorySpec.provider":   "generic aws azure gcp",
	"source.OCIRepositorySpec.provider":    "generic aws azure gcp",
	"source.BucketSpec.provider":           "generic aws azure gcp",
	"source.GitRepositorySpec.provider":    "generic aws azure github",
	"source.OCILayerSelector.operation":    "extract copy",
	"notification.AlertSpec.eventSeverity": "info error",

	"kustomize.KustomizationSpec.deletionPolicy":   "MirrorPrune Delete WaitForTermination Orphan",
	"kustomize.PostBuild.substituteStrategy":       "WithVariables Always",
	"kustomize.CrossNamespaceSourceReference.kind": "GitRepository OCIRepository Bucket ExternalArtifact",
	"helm.CrossNamespaceObjectReference.kind":      "HelmRepository GitRepository Bucket",
	"helm.CrossNamespaceSourceReference.kind":      "OCIRepository HelmChart ExternalArtifact",
	"helm.HelmChartTemplateSpec.reconcileStrategy": "ChartVersion Revision",
	"helm.HelmChartTemplateVerification.provider":  "cosign notation",
	"source.HelmChartSpec.reconcileStrategy":       "ChartVersion Revision",
	"source.LocalHelmChartSourceReference.kind":    "HelmRepository GitRepository Bucket",
	"source.OCIRepositoryVerification.provider":    "cosign notation",
	"source-watcher.CopyOperation.strategy":        "Overwrite Merge Extract",
	"image-reflector.AlphabeticalPolicy.order":     "asc desc",
	"image-reflector.NumericalPolicy.order":        "asc desc",
	"image-reflector.ReflectionPolicy":             "Always IfNotPresent Never",
	"image-automation.UpdateStrategyName":          "Setters",

	"notification.ProviderSpec.type": "alertmanager azuredevops azureeventhub bitbucket bitbucketserver datadog " +
		"discord generic generic-hmac gitea giteapullrequestcomment github githubdispatch " +
		"githubpullrequestcomment gitlab gitlabmergerequestcomment googlechat googlepubsub grafana lark matrix " +
		"msteams nats opsgenie otel pagerduty rocket sentry slack telegram webex zulip",
	"notification.ReceiverSpec.type": "acr bitbucket cdevents dockerhub gcr generic generic-hmac generic-oidc " +
		"github gitlab harbor nexus quay",
}

// required lists the fields of a struct that must be set.
var required = map[string]string{
	"core.Container":            "name",
	"core.ContainerPort":        "containerPort",
	"core.EnvVar":               "name",
	"core.ServicePort":          "port",
	"core.Volume":               "name",
	"core.VolumeMount":          "name mountPath",
	"meta.LocalObjectReference": "name",
	"meta.ValuesReference":      "kind name",

	"kustomize.KustomizationSpec":             "interval prune sourceRef",
	"kustomize.CrossNamespaceSourceReference": "kind name",
	"kustomize.Decryption":                    "provider",
	"kustomize.SubstituteReference":           "kind name",
	"helm.HelmReleaseSpec":                    "interval",
	"helm.HelmChartTemplate":                  "spec",
	"helm.HelmChartTemplateSpec":              "chart sourceRef",
	"helm.CrossNamespaceObjectReference":      "kind name",
	"helm.CrossNamespaceSourceReference":      "kind name",
	"source.GitRepositorySpec":                "interval url",
	"source.OCIRepositorySpec":                "interval url",
	"source.HelmRepositorySpec":               "url",
	"source.HelmChartSpec":                    "chart interval sourceRef",
	"source.BucketSpec":                       "bucketName endpoint interval",
	"notification.AlertSpec":                  "eventSources providerRef",
	"notification.ProviderSpec":               "type",
	"notification.ReceiverSpec":               "type resources",
	"image-reflector.ImageRepositorySpec":     "image interval",
	"image-reflector.ImagePolicySpec":         "imageRepositoryRef policy",
}

// forms checks the strings in some fields.
var forms = map[string]func(string) string{
	"source.GitRepositorySpec.url":  startingWith("http://", "https://", "ssh://"),
	"source.HelmRepositorySpec.url": startingWith("http://", "https://", "oci://"),
	"source.OCIRepositorySpec.url":  startingWith("oci://"),
	"networking.IngressRule.host":   hostForm,

	"source.GitRepositorySpec.timeout":            shortTimeoutForm,
	"source.OCIRepositorySpec.timeout":            shortTimeoutForm,
	"source.HelmRepositorySpec.timeout":           shortTimeoutForm,
	"source.BucketSpec.timeout":                   shortTimeoutForm,
	"notification.ProviderSpec.timeout":           shortTimeoutForm,
	"image-reflector.ImageRepositorySpec.timeout": shortTimeoutForm,

	"helm.HelmReleaseSpec.releaseName": shaped(`^[-.a-z0-9]{1,53}$`,
		"at most 53 lower-case letters, digits, hyphens and dots"),
	"meta.ValuesReference.valuesKey": shaped(`^[-._a-zA-Z0-9]{1,253}$`,
		"letters, digits, hyphens, underscores and dots"),
}

var shortTimeoutForm = shaped(`^(\d+(\.\d+)?(ms|s|m))+$`, "a duration in ms, s or m, such as 90s or 60m")

// shaped is [matching] with a description in place of the pattern.
func shaped(pattern, wanted string) func(string) string {
	form := matching(pattern)
	return func(text string) string {
		if form(text) == "" {
			return ""
		}
		return "must be " + wanted
	}
}

func startingWith(prefixes ...string) func(string) string {
	return func(text string) string {
		for _, prefix := range prefixes {
			if strings.HasPrefix(text, prefix) {
				return ""
			}
		}
		return "must start with " + strings.Join(prefixes, " or ")
	}
}

// clusterScoped lists the kinds among goTypes that have no namespace.
var clusterScoped = strings.Fields(`
	Namespace Node PersistentVolume ComponentStatus ClusterRole ClusterRoleBinding IngressClass IPAddress ServiceCIDR
	RuntimeClass PriorityClass StorageClass CSIDriver CSINode VolumeAttachment VolumeAttributesClass RangeAllocation
	MutatingWebhookConfiguration ValidatingWebhookConfiguration MutatingAdmissionPolicy MutatingAdmissionPolicyBinding
	ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding`)

// wellKnownNamespaced lists other common kinds that have a namespace, and whose CRDs usually come in charts.
var wellKnownNamespaced = strings.Fields(`
	SealedSecret.bitnami.com Middleware.traefik.io IngressRoute.traefik.io Schedule.k8up.io CephCluster.ceph.rook.io
	ObjectStore.barmancloud.cnpg.io DatabaseRole.postgresql.cnpg.io InfisicalStaticSecret.secrets.infisical.com
	IPAddressPool.metallb.io L2Advertisement.metallb.io FluxInstance.fluxcd.controlplane.io
	ResourceSet.fluxcd.controlplane.io`)
