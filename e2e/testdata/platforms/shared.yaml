# The platform that most tests share. They may read from it and sign in, but not change it.
version: 1
name: homestead
domain: example.com
nodes:
  core: {mesh: 100.64.0.11}
users:
  admin: {email: admin@example.com, groups: [administrators]}
  guest: {email: guest@example.com, groups: [users]}
  cousin: {email: cousin@example.com, groups: [users, family]}
  outsider: {email: outsider@example.com, groups: [neighbours]}
components:
  copyparty: {enabled: false}
status:
  interval: 2s
  endpoints:
    - name: with-token
      url: ((apps.inner.url))/
      headers: {X-Token: 'typed $X ${X} $$ "q" ((secret.ODD))'}
monitoring:
  scrape:
    - name: with-token
      targets: ["((apps.inner.host)):((apps.inner.port))"]
      interval: 1s
      token: ((secret.TOKEN))

apps:
  reader:
    image: docker.io/miniflux/miniflux:2.3.5
    local: {go: miniflux.app/v2@v2.3.5}
    port: 8080
    health: /healthcheck
    database: true
    env:
      DATABASE_URL: ((database.url))
      BASE_URL: ((url))
      LISTEN_ADDR: ((listen))
      RUN_MIGRATIONS: 1
      AUTH_PROXY_HEADER: X-Auth-Request-Preferred-Username
      AUTH_PROXY_USER_CREATION: 1
      TRUSTED_REVERSE_PROXY_NETWORKS: ((ingress.sources))

  echo-app:
    local: {command: [croft-echo, -listen, ((listen))]}
    port: 8080
    host: echo
    health: /health
    metrics: /metrics
    open: [/api, /feed.xml]
    database: {extensions: [pg_trgm, not_in_this_build]}
    args: ['$X ${X} $$ $(X) {{ x }}']
    init:
      - [sh, -c, 'printf %s "$TYPED" > "$MADE_FILE"']
    volumes:
      data: {path: /data}
    files:
      /etc/echo/typed.conf: |
        $X ${X} $$ $(X) {{ x }} ((((not.a.reference)) ((secret.ODD))
    env:
      X: expanded
      TYPED: $X ${X} $$ $(X) {{ x }} %{X} \n ((((x))
      NUMBER: 1.10
      COMPOSED: before ((secret.ODD)) after
      TYPED_FILE: ((files.typed.conf))
      MADE_FILE: ((volumes.data))/made
      DATABASE_URL: ((database.url))
      OWN: ((random.KEY))
      INNER: ((apps.inner.url))
      URL: ((url))
      HOST: ((host))

  family:
    local: {command: [croft-echo, -listen, ((listen))]}
    port: 8080
    groups: [family, administrators]
    open: [/public]
    env:
      SHARED: ((apps.echo-app.random.KEY))

  inner:
    local: {command: [croft-echo, -listen, ((listen))]}
    port: 8080
    expose: none

  site:
    local: {command: [croft-echo, -listen, ((listen))]}
    port: 8080
    host: www
    expose: edge
    login: none

  own-login:
    local: {command: [croft-echo, -listen, ((listen))]}
    port: 8080
    expose: edge
    login: oidc
    oidc: {callback: /oidc/callback}
    env:
      URL: ((url))
      ISSUER: ((oidc.issuer))
      CLIENT_ID: ((oidc.clientID))
      CLIENT_SECRET: ((oidc.clientSecret))

  elsewhere:
    image: docker.io/library/nginx:1.29.1
    port: 80
