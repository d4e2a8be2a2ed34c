  dns:
    image: REGISTRY/dnsmasq:2
    args: [--address=/nas.lan/203.0.113.20]
    ports:
      dns: {port: 53, protocol: udp, expose: internal}

  house:
    image: REGISTRY/echo:1.0
    port: 8123
    network: host
    database: true
    env: {LISTEN: ((listen)), DATABASE_URL: ((database.url)), NOTES: ((apps.notes.url))}
    services:
      api:
        image: REGISTRY/echo:1.0
        port: 9000
        args: [the-api]
        env: {LISTEN: ((listen))}

  notes:
    image: REGISTRY/echo:1.0
    user: "1000:100"
    port: 8080
    args: [the-notes]
    ports:
      web: {port: 8080, published: 7070, expose: internal}
    volumes:
      data: {path: /data}
      # more
