# upstream.yaml holds cert-manager's CRDs, and the release's values.
resources: [upstream.yaml, controller.yaml]
replacements:
  - source: {kind: Values, fieldPath: values.dns01RecursiveNameservers}
    targets:
      - select: {kind: Deployment}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=DNS01_NAMESERVERS].value"]
