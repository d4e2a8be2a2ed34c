# yaml-language-server: $schema=croft.schema.json
#
# This file is the whole platform. Try it as it is with `croft up`, which runs everything on this machine under
# croft.localhost. The domain, the addresses and the repository matter only once you go to a cluster.
# For one machine with no Kubernetes, start from `croft init --server` instead.
version: 1

# Private hosts are NAME.in.example.com, and public ones NAME.example.com.
domain: example.com

# Your machines, with their addresses on your mesh (WireGuard, Tailscale, NetBird). One is enough.
nodes:
  core: {mesh: 100.64.0.11, server: true}          # runs whatever names no node
  gate: {mesh: 100.64.0.12, public: 203.0.113.10}  # runs both ingresses

# Members of administrators and users pass the login. To see a password: croft secrets get users/admin --local
# A cluster has passkeys instead. To add one: croft users link admin
users:
  admin: {email: admin@example.com, groups: [administrators]}
  guest: {email: guest@example.com, groups: [users]}

# The repository that the cluster follows.
git:
  url: ssh://git@git.example.com/ops/home.git

# `croft up` runs an app's image in a container, unless the app has a `local` key.
up: {images: true}

# An app with a port gets a private hostname behind the login, a link on the home page and a status probe.
apps:
  reader:
    image: docker.io/miniflux/miniflux:2.3.5
    local: {go: miniflux.app/v2@v2.3.5}  # `croft up` builds it from source, so it needs no registry
    user: 65534
    port: 8080
    health: /healthcheck
    database: true                       # its own database and role on the shared PostgreSQL
    env:
      # croft fills in ((references)). Everything else reaches the app as typed.
      DATABASE_URL: ((database.url))
      BASE_URL: ((url))
      LISTEN_ADDR: ((listen))
      RUN_MIGRATIONS: 1
      # The ingress says who has signed in, so Miniflux needs no login of its own.
      AUTH_PROXY_HEADER: X-Auth-Request-Preferred-Username
      AUTH_PROXY_USER_CREATION: 1
      TRUSTED_REVERSE_PROXY_NETWORKS: ((ingress.sources))
