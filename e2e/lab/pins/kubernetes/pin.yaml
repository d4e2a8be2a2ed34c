conda:
  packages: [kubernetes-server==1.34.3, kubernetes-node==1.34.3, kubernetes-client==1.34.3]
  command: [kubectl]
