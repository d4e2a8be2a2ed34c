conda:
  packages: [etcd==3.4.16]
  command: [etcd]
