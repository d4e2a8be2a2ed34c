conda:
  packages: [gitea==1.25.5]
  command: [gitea]
