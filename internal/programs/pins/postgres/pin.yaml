image: ghcr.io/cloudnative-pg/postgresql:18.6-standard-trixie
conda:
  packages: [postgresql==18.6, pgvector==0.8.1]
  command: [postgres]
