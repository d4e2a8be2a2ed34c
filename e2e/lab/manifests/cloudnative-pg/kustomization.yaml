# upstream.yaml is the operator's own release manifest.
resources: [upstream.yaml]
patches:
  - patch: |
      $patch: delete
      apiVersion: v1
      kind: Namespace
      metadata: {name: cnpg-system}
  # The chart sets no limits and pulls only what is absent. The lease and the probes would restart it on a busy machine.
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/nodeSelector, value: {kubernetes.io/hostname: core}}
      - {op: remove, path: /spec/template/spec/containers/0/resources}
      - {op: replace, path: /spec/template/spec/containers/0/imagePullPolicy, value: IfNotPresent}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --leader-elect=false}
      - {op: remove, path: /spec/template/spec/containers/0/livenessProbe}
      - {op: remove, path: /spec/template/spec/containers/0/startupProbe}
      - {op: add, path: /spec/template/spec/containers/0/readinessProbe/periodSeconds, value: 2}
