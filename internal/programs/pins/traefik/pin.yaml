image: docker.io/library/traefik:v3.7.11
conda:
  packages: [traefik==3.7.1]
  command: [traefik]
