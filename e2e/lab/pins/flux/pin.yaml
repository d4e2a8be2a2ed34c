conda:
  packages: [flux==2.8.8]
  command: [flux]
