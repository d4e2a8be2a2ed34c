conda:
  packages: [valkey-server==9.1.0]
  command: [valkey-server]
