  # The apps of the platform that tests share. They may use it, but not change or restart it.
  gitea:
    image: REGISTRY/gitea:1.25.5
    user: 1000
    port: 3000
    ports:
      ssh: {port: 2222, expose: edge}
    host: git
    expose: edge
    health: /api/healthz
    login: oidc
    oidc: {callback: /user/oauth2/sso/callback, pkce: false}
    database: true
    volumes:
      data: {path: /var/lib/gitea}
    init: [/entrypoint.sh, sh, ((files.setup.sh))]
    env:
      OIDC_ISSUER: ((oidc.issuer))
      OIDC_CLIENT_ID: ((oidc.clientID))
      OIDC_CLIENT_SECRET: ((oidc.clientSecret))
    files:
      setup.sh: |
        set -eu
        gitea migrate
        gitea admin auth list | grep -qw sso || gitea admin auth add-oauth --name sso --provider openidConnect \
          --auto-discover-url "$OIDC_ISSUER/.well-known/openid-configuration" \
          --key "$OIDC_CLIENT_ID" --secret "$OIDC_CLIENT_SECRET" --scopes email --scopes profile
      /etc/gitea/app.ini: |
        [server]
        ROOT_URL = ((url))/
        HTTP_PORT = ((port))
        START_SSH_SERVER = true
        SSH_PORT = ((ports.ssh))
        SSH_SERVER_HOST_KEYS = /var/lib/gitea/ssh/host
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
        SECRET_KEY = ((random.SECRET_KEY))
        INTERNAL_TOKEN = ((random.INTERNAL_TOKEN))
        [oauth2]
        ENABLED = false
        [oauth2_client]
        ENABLE_AUTO_REGISTRATION = true
        USERNAME = email
        [cron.update_checker]
        ENABLED = false

  typed:
    image: REGISTRY/echo:1.0
    user: 1234
    port: 9000
    health: /health
    metrics: /metrics
    command: [/usr/local/bin/croft-echo, -listen, ((listen)), from-command]
    args: ['$X ${X} $$ $(X) {{ x }}', two words, ((port))]
    init:
      - [sh, -c, 'printf "first as %s" "$(id -u)" > "$MADE_FILE"']
      - [sh, -c, 'printf ", then %s" "$X" >> "$MADE_FILE"; echo init has run']
    volumes:
      data: {path: /var/lib/typed}
      work: {path: /work, scratch: true}
      photos: {path: /photos, host: "HOST_FOLDER"}
    files:
      /etc/typed/typed.conf: |
        $X ${X} ((((not.a.reference)) ((secret.ODD))
      bare.conf: bare
    env:
      X: expanded
      LINES: "one\n  two = 2\n\n#three\n"
      EMPTY: ""
      dotted.name: dotted
      COMPOSED: before ((secret.ODD)) after
      TYPED_FILE: ((files.typed.conf))
      BARE_FILE: ((files.bare.conf))
      MADE_FILE: ((volumes.data))/made
      VERSION: from croft.yaml
      # Variables that mean something to a container engine are only the app's.
      HOME: /var/lib/typed
      TMPDIR: /work
      CONTAINERS_CONF: /nowhere

  caller:
    image: REGISTRY/echo:1.0
    port: 8080
    calls: [typed]
    env:
      LISTEN: ((listen))
      CALLEE: ((apps.callee.url))
      PROGRAM: ((apps.program.url))

  callee:
    image: REGISTRY/echo:1.0
    port: 8080
    env:
      LISTEN: ((listen))
      INGRESS: ((ingress.sources))

  # It has local, so its image is never pulled.
  program:
    image: REGISTRY/unused:1.0
    local: {command: [croft-echo]}
    port: 8080
    env:
      LISTEN: ((listen))
      INGRESS: ((ingress.sources))
      CALLEE: ((apps.callee.url))
      ERRANDS: 1

  elsewhere:
    image: REGISTRY/unused:1.0
    local: false
    port: 8080
