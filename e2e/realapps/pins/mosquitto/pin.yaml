conda:
  packages: [mosquitto==2.0.20]
  command: [mosquitto_sub]
