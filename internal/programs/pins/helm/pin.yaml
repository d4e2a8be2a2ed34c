# What check --charts renders with: the minor version in Flux's helm-controller. It has no image.
conda:
  packages: [kubernetes-helm==4.2.0]
  command: [helm]
