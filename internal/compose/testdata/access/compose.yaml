services:
  hub:
    image: registry.example.com/hub:3.1.0
    build: {context: ./hub, args: {TOKEN: Lc74-build-pw}}
    user: hub
    privileged: true
    cap_add: [NET_ADMIN, ALL]
    group_add: ["20", dialout]
    devices: [/dev/ttyUSB0:/dev/ttyACM0:rwm]
    sysctls: {net.ipv4.ip_forward: 1}
    blkio_config: {weight: 300}
    ports: ["8123:8123", "8124:8123", "53:53/udp", "53:53", "443:443", "9001:9001", "10000-10100:10000-10100/udp"]
    volumes:
      - /srv/hub:/config
      - /srv/music:/music:ro
      - /etc/hub/hub.conf:/etc/hub.conf
      - /dev/dri:/dev/dri
      - /var/run/docker.sock:/var/run/docker.sock
      - /:/host:ro
      - ./absent.yml:/etc/absent.yml
    labels: ["traefik.http.middlewares.door.basicauth.users=admin:Pf38-label-pw"]
    x-login: Gs05-extension-pw
  scanner:
    image: registry.example.com/scanner:1.0.0
    network_mode: host
    environment: {HUB: "hub:9001"}
    volumes: [/srv/hub:/hub]
    healthcheck: {test: "scan --password Yu46-check-pw"}
  broker:
    image: eclipse-mosquitto:2.0.22
    ports: ["1883:1883"]
  setup:
    image: busybox:1.37.0
    command: provision --token Ne83-command-pw
models: {}
