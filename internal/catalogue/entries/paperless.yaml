# Paperless-ngx is behind the platform's login, and makes an account for each person who passes it. The user in
# PAPERLESS_ADMIN_USER administers it, and any other may do nothing until they are given permissions.
#
# croft's tests have never run its program. These settings come from its documentation and source.
paperless:
  title: Paperless-ngx
  description: An archive of scanned documents
  image: ghcr.io/paperless-ngx/paperless-ngx:3.0.5
  # PAPERLESS_OCR_LANGUAGES installs packages as it starts, and needs "user: root" instead.
  user: 1000
  port: 8000
  # It migrates the database and checks its search index before it listens.
  health: {path: /, start: 10m}
  resources: {memory: 2Gi}

  # This lets mobile apps and scripts skip the login. Paperless asks them for a token, which is made under My Profile.
  # open: [/api]

  database: true
  volumes:
    data: {path: /usr/src/paperless/data, size: 5Gi}
    media: {path: /usr/src/paperless/media, size: 50Gi}
    export: {path: /usr/src/paperless/export, size: 50Gi, backup: false}
    consume:
      path: /usr/src/paperless/consume
      # This takes documents from a folder of the machine, such as a scanner's. Let the user 1000 write there.
      # host: /srv/scans

  env:
    PAPERLESS_URL: ((url))
    PAPERLESS_PROXY_SSL_HEADER: '["HTTP_X_FORWARDED_PROTO", "https"]'
    PAPERLESS_SECRET_KEY: ((random.SECRET_KEY))
    PAPERLESS_REDIS: redis://broker:6379
    # Paperless does not follow the platform's timezone.
    PAPERLESS_TIME_ZONE: UTC

    PAPERLESS_DBENGINE: postgresql
    PAPERLESS_DBHOST: ((database.host))
    PAPERLESS_DBPORT: ((database.port))
    PAPERLESS_DBNAME: ((database.name))
    PAPERLESS_DBUSER: ((database.user))
    PAPERLESS_DBPASS: ((database.password))

    # The ingress removes this header from every request, and the login then sets it. Paperless believes it from
    # whoever connects, so an app that calls it could claim to be anyone.
    PAPERLESS_ENABLE_HTTP_REMOTE_USER: true
    PAPERLESS_HTTP_REMOTE_USER_HEADER_NAME: HTTP_X_AUTH_REQUEST_PREFERRED_USERNAME

    # With no account, Paperless makes whoever signs up first a superuser. This makes one before it listens.
    PAPERLESS_ADMIN_USER: "ADMIN-NAME"
    PAPERLESS_ADMIN_MAIL: "ADMIN-EMAIL"
    PAPERLESS_ADMIN_PASSWORD: ((random.ADMIN_PASSWORD))

  services:
    # The task queue. It needs no password, since only this app's containers can reach it.
    broker:
      image: docker.io/valkey/valkey:9.1-alpine@sha256:34f4f659e02a67cfdf3995d11ae432219c936005055b2cd39a042e86280e053e
      user: 1000
      port: 6379
      volumes:
        queue: {path: /data, backup: false}

  jobs:
    # Every document under a plain name, for reading without Paperless. The job has the app's image, env and volumes.
    export:
      schedule: "0 5 * * 0"
      workdir: /usr/src/paperless/src
      command: [python3, manage.py, document_exporter, ((volumes.export)), --delete, --no-progress-bar]
