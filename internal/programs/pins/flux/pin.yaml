# The command whose manifests bootstrap installs. It has no image.
conda:
  packages: [flux==2.8.8]
  command: [flux]
