  films:
    image: REGISTRY/echo:1.0
    user: "1000:1000"
    extraGroups: [44]
    devices: ["/dev/full:/dev/card"]
    port: 8080
    resources: {memory: 64Mi}
    volumes:
      config: {path: /config}
      media: {path: /media, folder: media, readOnly: true}

  # It starts as root, and is told whom to become.
  series:
    image: REGISTRY/rooted:1.0
    port: 8080
    env: {PUID: 1000, PGID: 1000}
    volumes:
      media: {path: /data, folder: media}

  # Its user is the image's.
  cloud:
    image: REGISTRY/www:1.0
    port: 8080
    volumes:
      config: {path: /config}
      html: {path: /html, host: /mnt/big, backup: true}
      scans: {path: /scans, folder: scans}
      licence: {path: /licence, host: /mnt/licence, type: file, readOnly: true}

  house:
    image: REGISTRY/echo:1.0
    port: 8123
    network: host

  zigbee:
    image: REGISTRY/echo:1.0
    user: 1000
    devices: [/dev/ttyUSB7, "/dev/full:/dev/card"]

  dns:
    image: REGISTRY/dnsmasq:2
    args: [--address=/nas.lan/192.168.1.20]
    ports:
      dns: {port: 53, protocol: udp, expose: internal}
      dns-tcp: {port: 53, expose: internal}

  git:
    image: REGISTRY/echo:1.0
    user: 1000
    port: 8080
    ports:
      web: {port: 8080, published: 2222, expose: edge}
    volumes:
      data: {path: /data}
      # more

  blog:
    image: REGISTRY/unpublished:1.0
    port: 8080

  nas:
    upstream: {url: "UPSTREAM", verify: false}

folders:
  media: {nfs: "192.168.1.20:/volume1/media"}
  scans: {host: /mnt/scans, backup: true}
