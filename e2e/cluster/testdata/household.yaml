
  # These are appended to the apps of croft.yaml. An app with no node is on core, which has no public address.
  dns:
    image: registry.example.com/dnsmasq:2.90
    node: gate
    args: [--address=/nas.lan/192.168.1.20]
    ports:
      dns: {port: 53, protocol: udp, expose: internal}
      dns-tcp: {port: 53, expose: internal}

  mqtt:
    image: registry.example.com/mosquitto:2.0.20
    ports:
      mqtt: {port: 1883, expose: internal}

  forge:
    image: registry.example.com/gitea:1.25.5
    user: 1000
    port: 3000
    health: /api/healthz
    expose: edge
    login: none
    database: true
    ports:
      ssh: {port: 2222, expose: edge}
    volumes:
      data: {path: /var/lib/gitea}
    files:
      /etc/gitea/app.ini: |
        [server]
        ROOT_URL = ((url))/
        START_SSH_SERVER = true
        SSH_PORT = 2222
        [database]
        DB_TYPE = postgres
        HOST = ((database.host)):((database.port))
        NAME = ((database.name))
        USER = ((database.user))
        PASSWD = ((database.password))
        [repository]
        SCRIPT_TYPE = sh
        [security]
        INSTALL_LOCK = true
        [cron.update_checker]
        ENABLED = false

  board:
    image: lab.test/echo:1.0
    user: 1000
    port: 8080
    env: {LISTEN: ((listen))}
    volumes:
      notices: {path: /notices}
    services:
      shelf:
        image: lab.test/echo:1.0
        user: 1000
        command: [httpd, -f, -p, "8081", -h, /notices]
        port: 8081
        volumes:
          notices: {readOnly: true}
    jobs:
      # It also calls the service at once, as a new pod.
      tick:
        schedule: "* * * * *"
        command: [sh, -ec, 'echo tick >/notices/tick; wget -qO /notices/tock http://shelf:8081/tick']
      # It waits for a draft, and fails if that is empty, or if another run has the lock.
      post:
        schedule: "0 3 29 2 *"
        command:
          - sh
          - -ec
          - |
            cd /notices
            mkdir lock
            trap 'rmdir lock' EXIT
            until [ -e draft ]; do sleep 0.1; done
            grep . draft
            cat draft >>posted

  # Its three containers have three users.
  wiki:
    image: registry.example.com/mariadb:10.11
    user: 1000
    command: [sh, -c, 'trap exit TERM; sleep inf & wait']
    env: {DB_HOST: ((services.db.host)), DB_PORT: ((services.db.port)), MYSQL_PWD: ((random.DB))}
    volumes:
      uploads: {path: /uploads}
    services:
      db:
        image: registry.example.com/mariadb:10.11
        port: 3306
        env:
          MARIADB_RANDOM_ROOT_PASSWORD: 1
          MARIADB_DATABASE: wiki
          MARIADB_USER: wiki
          MARIADB_PASSWORD: ((random.DB))
        volumes:
          tables: {path: /var/lib/mysql, backup: false}
        backup:
          dump: [sh, -c, 'MYSQL_PWD=$MARIADB_PASSWORD mariadb-dump -u wiki --single-transaction wiki']
          load: [sh, -c, 'MYSQL_PWD=$MARIADB_PASSWORD mariadb -u wiki wiki']
      search:
        image: lab.test/echo:1.0
        user: "2000:2001"
        env: {LISTEN: ":9200"}
        volumes:
          index: {path: /index}

  scanner:
    image: lab.test/echo:1.0
    user: 1000
    command: [sh, -c, 'httpd -p 9000 -h /scans; exec croft-echo']
    port: 8080
    ports: {feed: 9000}
    env: {LISTEN: ((listen))}
    volumes:
      scans: {path: /scans, folder: scans}

  # Its image is private.
  viewer:
    image: registry.example.com/private/echo:1.0
    user: 1000
    port: 8080
    calls: [dns, mqtt]
    env: {LISTEN: ((listen)), FEED: "((apps.scanner.host)):((apps.scanner.ports.feed))"}
    volumes:
      scans: {path: /scans, folder: scans, readOnly: true}

  house:
    image: lab.test/echo:1.0
    node: gate
    user: 1234
    network: host
    port: 8123
    calls: [mqtt]
    env: {LISTEN: ":8123"}

  drive:
    image: lab.test/echo:1.0
    user: root
    devices: [/dev/fuse]
    env: {LISTEN: ":8080"}

  vpn:
    image: lab.test/echo:1.0
    user: root
    capabilities: [NET_ADMIN]
    extraGroups: [44]
    shm: 100Mi
    workdir: /tmp
    env: {LISTEN: ":8080"}

  nas:
    upstream: {url: "https://100.64.0.2:5001", verify: false}

folders:
  scans: {host: /var/lib/scans, backup: true}

registries:
  registry.example.com: {user: home, password: ((secret.REGISTRY_TOKEN))}
