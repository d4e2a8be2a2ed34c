# Miniflux is behind the platform's login, and makes an account for each person who passes it. The user in
# ADMIN_USERNAME administers it.
#
# croft's tests run these settings with Miniflux 2.3.5, built from its source, in an image of their own.
miniflux:
  title: Miniflux
  description: A feed reader
  image: docker.io/miniflux/miniflux:2.3.5
  user: 65534
  port: 8080
  health: /healthcheck
  database: true

  # This lets feed apps skip the login. Miniflux asks them for an API key, or a password from its Integrations page.
  # open: [/v1, /fever, /reader/api, /accounts/ClientLogin]

  env:
    DATABASE_URL: ((database.url))
    BASE_URL: ((url))
    LISTEN_ADDR: ((listen))
    RUN_MIGRATIONS: 1

    AUTH_PROXY_HEADER: X-Auth-Request-Preferred-Username
    AUTH_PROXY_USER_CREATION: 1
    TRUSTED_REVERSE_PROXY_NETWORKS: ((ingress.sources))

    # Miniflux demands a password for this account, though nobody has to type it.
    CREATE_ADMIN: 1
    ADMIN_USERNAME: "ADMIN-NAME"
    ADMIN_PASSWORD: ((random.ADMIN_PASSWORD))
