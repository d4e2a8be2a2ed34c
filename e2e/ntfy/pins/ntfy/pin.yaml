conda:
  packages: [ntfy==2.21.0]
  command: [ntfy]
