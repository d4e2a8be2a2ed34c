# What backups use under croft up. In a cluster they use the one in K8up's image.
conda:
  packages: [restic==0.18.1]
  command: [restic]
