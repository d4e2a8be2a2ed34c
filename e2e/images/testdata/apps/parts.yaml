  # The app and two of its services listen on 8080, and two more on 6379.
  wiki:
    image: REGISTRY/echo:1.0
    user: 1000
    port: 8080
    ports:
      web: {port: 8080, expose: internal, published: 18080}
    args: [the-app]
    init: [sh, -c, 'printf "SET started by-init\r\nQUIT\r\n" | nc cache 6379 | grep OK']
    env: {API: "((services.api.host)):((services.api.port))"}
    volumes:
      data: {path: /data}
    services:
      api:
        image: REGISTRY/echo:1.0
        user: 1001
        port: 8080
        args: [the-api]
        volumes: {data: {}}
      cache:
        image: REGISTRY/valkey:9.1.0
        port: 6379
        args: [--protected-mode, "no", --save, ""]
        capabilities: [NET_RAW]
      queue: {image: REGISTRY/valkey:9.1.0, port: 6379, args: [--protected-mode, "no", --save, ""]}
      tool:
        image: REGISTRY/unused:1.0
        local: {command: [croft-echo, -listen, ((listen)), the-tool]}
        port: 8080
        ports:
          out: {port: 8080, expose: internal, published: 18081}
        env: {ERRANDS: 1, API: ((services.api.url))}
    jobs:
      ask: {schedule: "0 0 1 1 *", command: [sh, -c, "wget -qO- http://wiki:8080 http://api:8080"]}

  dns:
    image: REGISTRY/dnsmasq:2
    args: [--address=/nas.lan/192.168.1.20]
    ports:
      dns: {port: 53, protocol: udp, expose: internal}
      dns-tcp: {port: 53, expose: internal}

  mqtt:
    image: REGISTRY/mosquitto:2
    ports:
      mqtt: {port: 1883, expose: internal}

  # It has no container of its own.
  sensors:
    jobs:
      yearly: {schedule: "0 0 1 1 *", image: REGISTRY/mosquitto:2, command: ["true"]}
    services:
      listener:
        image: REGISTRY/mosquitto:2
        command: [sh, -c, 'until mosquitto_sub -h "$HOST" -p "$PORT" -t garden; do sleep 1; done']
        env: {HOST: ((apps.mqtt.host)), PORT: ((apps.mqtt.ports.mqtt))}

  house:
    image: REGISTRY/echo:1.0
    user: "1000:100"
    extraGroups: [44, 5000]
    capabilities: [NET_RAW, SYS_TIME]
    devices: [/dev/dri, /dev/ttyUSB0]
    network: host
    shm: 128Mi
    workdir: /in/no/layer
    port: 8080
    calls: [dns]
    volumes:
      clock: {path: /etc/localtime, host: /etc/localtime, readOnly: true}
      engine: {path: /run/engine.sock, host: "MACHINE/engine.sock"}
      media: {path: /media, folder: media, readOnly: true}

  series:
    image: PRIVATE/echo:1.0
    user: 1000
    port: 8080
    workdir: /etc
    volumes:
      config: {path: /config}
      # media

folders:
  media: {host: "MACHINE/media"}

registries:
  PRIVATE: {user: robin, password: ((secret.REGISTRY_TOKEN))}
