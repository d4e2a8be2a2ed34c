# upstream.yaml holds cert-manager's CRDs.
resources: [upstream.yaml, controller.yaml]
