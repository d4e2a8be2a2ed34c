image: ghcr.io/cloudnative-pg/postgresql:18.6-standard-trixie
conda:
  packages: [postgresql==18.6]
  command: [postgres]
