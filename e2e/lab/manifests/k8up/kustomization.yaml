# upstream.yaml holds K8up's CRDs, and the release's values.
resources: [upstream.yaml, operator.yaml]
replacements:
  - source: {kind: Values, fieldPath: values.k8up.envVars}
    targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.containers.0.env]}]
  - source: {kind: Values, fieldPath: values.securityContext}
    targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.containers.0.securityContext]}]
  - source: {kind: Values, fieldPath: values.podSecurityContext}
    targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.securityContext]}]
