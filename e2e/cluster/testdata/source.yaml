# The tree does not say where it is kept, so the bootstrap does.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec:
  url: ssh://git@git.example.com/ops/home.git
  ref: {branch: main}
  secretRef: {name: flux-system}
  interval: 1m
