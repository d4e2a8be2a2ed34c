conda:
  packages: [rclone==1.73.3]
  command: [rclone]
