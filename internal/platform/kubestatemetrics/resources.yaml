kind: CustomResourceStateMetrics
spec:
  resources:
    - groupVersionKind: {group: kustomize.toolkit.fluxcd.io, version: v1, kind: Kustomization}
      metricNamePrefix: gotk
      metrics: &readiness
        - name: resource_info
          help: The state of a Flux resource.
          each:
            type: Info
            info:
              labelsFromPath:
                name: [metadata, name]
          labelsFromPath:
            namespace: [metadata, namespace]
            ready: [status, conditions, "[type=Ready]", status]
            suspended: [spec, suspend]
    - groupVersionKind: {group: helm.toolkit.fluxcd.io, version: v2, kind: HelmRelease}
      metricNamePrefix: gotk
      metrics: *readiness
    - groupVersionKind: {group: source.toolkit.fluxcd.io, version: v1, kind: GitRepository}
      metricNamePrefix: gotk
      metrics: *readiness
    - groupVersionKind: {group: k8up.io, version: v1, kind: Snapshot}
      metricNamePrefix: k8up
      metrics:
        - name: snapshot_timestamp_seconds
          help: When a snapshot was taken.
          each:
            type: Gauge
            gauge:
              path: [spec, date]
          labelsFromPath:
            namespace: [metadata, namespace]
            name: [metadata, name]
            path: [spec, paths, "0"]
