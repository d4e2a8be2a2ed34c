resources: [placeholder.yaml]
