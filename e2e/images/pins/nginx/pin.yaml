conda:
  packages: [nginx==1.30.0]
  command: [nginx]
