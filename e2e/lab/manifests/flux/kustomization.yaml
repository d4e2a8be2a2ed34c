# upstream.yaml is what `flux install --export` prints.
resources: [upstream.yaml]
images:
  - {name: ghcr.io/fluxcd/kustomize-controller, newTag: v1.9.6}
  - {name: ghcr.io/fluxcd/source-controller, newTag: v1.9.6}
patches:
  # Only helm-controller's CRD is wanted: the lab answers for releases.
  - patch: |
      $patch: delete
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: helm-controller, namespace: flux-system}
  # Each step of dependsOn costs one such wait, which is 30 s by default.
  - target: {kind: Deployment, name: kustomize-controller}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --requeue-dependency=2s}
  # On a busy machine a controller would lose its lease or miss a probe, and restart.
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --enable-leader-election=false}
      - {op: remove, path: /spec/template/spec/containers/0/livenessProbe}
