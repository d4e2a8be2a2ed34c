# What decides whose Secrets a release of Infisical's operator can reach, and what it makes cluster-wide, with the names
# that its chart v0.11.5 gives them.
{{- $name := .FullnameOverride | default .Namespace | trunc 15 | trimSuffix "-" }}
{{- $account := printf "{kind: ServiceAccount, name: %s-controller-manager, namespace: %s}" $name .Namespace }}
{{- $scoped := and .ScopedRBAC .ScopedNamespaces }}
{{- $kind := ternary "Role" "ClusterRole" (not (empty $scoped)) }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name }}-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name }}-metrics-reader}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
{{- range $scoped | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {name: {{ $name }}-manager-role, namespace: "{{ . }}"}
rules: [{apiGroups: [""], resources: [configmaps, secrets], verbs: [create, delete, get, list, update, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {name: {{ $name }}-manager-rolebinding, namespace: "{{ . }}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}-manager-role}
subjects: [{{ $account }}]
{{- end }}
