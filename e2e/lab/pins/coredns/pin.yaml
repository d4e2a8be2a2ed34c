conda:
  packages: [coredns==1.8.4]
  command: [coredns]
