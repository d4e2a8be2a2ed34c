# Immich lets its first visitor make the administrator's account, and has no other way to one. So open it at once, and
# make that account with the email address that you have under users. Signing in then links the two, and makes an
# account for anyone else. Then set IMMICH_ALLOW_SETUP to false.
#
# croft's tests have never run its program. These settings come from its documentation and source.
immich:
  title: Immich
  description: A library of photos and videos
  image: ghcr.io/immich-app/immich-server:v3.3.1
  user: 1000
  port: 2283
  # The first start runs the migrations and loads the place names.
  health: {path: /api/server/ping, start: 10m}
  resources: {memory: 4Gi}

  # The mobile app cannot pass a proxy's login, so Immich signs people in itself.
  login: oidc
  oidc:
    callback: [/auth/login, /user-settings, "app.immich:///oauth-callback"]

  # This puts it on the internet. Leave it off while IMMICH_ALLOW_SETUP is true.
  # expose: edge

  # Immich's role is no superuser, so the platform creates these. Each comes after the one that it needs.
  database:
    extensions: [vector, cube, earthdistance]
  volumes:
    library: {path: /data, size: 200Gi}

  env:
    DB_HOSTNAME: ((database.host))
    DB_PORT: ((database.port))
    DB_DATABASE_NAME: ((database.name))
    DB_USERNAME: ((database.user))
    DB_PASSWORD: ((database.password))
    # Immich prefers VectorChord, which the shared PostgreSQL lacks.
    DB_VECTOR_EXTENSION: pgvector
    REDIS_HOSTNAME: queue
    IMMICH_MACHINE_LEARNING_URL: ((services.learning.url))
    IMMICH_TRUSTED_PROXIES: ((ingress.sources))
    IMMICH_ALLOW_SETUP: true
    IMMICH_CONFIG_FILE: ((files.immich.json))

  # Sign-in has no environment variables. With this file, the settings in Immich's own pages are read-only, so change
  # them here.
  files:
    immich.json: |
      {
        "server": {"externalDomain": "((url))"},
        "passwordLogin": {"enabled": false},
        "oauth": {
          "enabled": true,
          "autoRegister": true,
          "buttonText": "Sign in",
          "issuerUrl": "((oidc.issuer))",
          "clientId": "((oidc.clientID))",
          "clientSecret": "((oidc.clientSecret))"
        }
      }

  services:
    # Face recognition and search. Keep its version the same as the server's.
    learning:
      image: ghcr.io/immich-app/immich-machine-learning:v3.3.1
      user: 1000
      port: 3003
      health: /ping
      resources: {memory: 4Gi}
      volumes:
        # It downloads its models again if they are lost.
        models: {path: /cache, size: 10Gi, backup: false}
        # The image has no home for this user, so its libraries write under /.
        home-cache: {path: /.cache, scratch: true}
        home-config: {path: /.config, scratch: true}

    # It needs no password, since only this app's containers can reach it.
    queue:
      image: docker.io/valkey/valkey:9.1-alpine@sha256:34f4f659e02a67cfdf3995d11ae432219c936005055b2cd39a042e86280e053e
      user: 1000
      port: 6379
      volumes:
        queue: {path: /data, backup: false}
