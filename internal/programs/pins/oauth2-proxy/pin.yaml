image: quay.io/oauth2-proxy/oauth2-proxy:v7.15.3
conda:
  packages: [oauth2-proxy==7.15.1]
  command: [oauth2-proxy]
