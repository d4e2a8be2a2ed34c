include: [parts/cache.yaml]
services:
  shop:
    extends: {file: parts/base.yaml, service: base}
    command: serve --verbose
    environment: {LEVEL: debug, OLD: !reset null}
    ports: !override ["8080:3000"]
    configs: [{source: motd, target: /etc/motd}]
configs:
  motd:
    content: |
      Welcome to ${SHOP:-the shop}.
