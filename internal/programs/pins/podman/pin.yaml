# It runs the apps' images on this machine. A cluster has its own engine, so there is no image.
conda:
  packages: [podman==5.8.2, runc==1.4.1, passt==2025_06_11.0293c6f]
  command: [podman]
