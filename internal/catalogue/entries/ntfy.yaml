# ntfy keeps its own accounts, since phones and scripts cannot pass the platform's login, and admits nobody without
# one. Sign in as the user in ADMIN_NAME. For the first password: croft secrets get random/APP-NAME/ADMIN_PASSWORD
# To make another account: croft exec APP-NAME ntfy user add NAME
#
# croft's tests run these settings with conda-forge's build of ntfy 2.21.0, in an image of their own.
ntfy:
  title: ntfy
  description: Notifications for phones, sent over HTTP
  image: docker.io/binwiederhier/ntfy:v2.21.0
  args: [serve]
  user: 1000
  port: 8080
  health: /v1/health
  login: none

  # This puts it on the internet, for phones that are not on the mesh.
  # expose: edge

  # The accounts and the messages are in the database. An attachment expires after three hours.
  database: true
  volumes:
    attachments: {path: /var/cache/ntfy, size: 5Gi, backup: false}

  init: [sh, -c, 'NTFY_PASSWORD=$ADMIN_PASSWORD ntfy user add --role=admin --ignore-exists "$ADMIN_NAME"']

  env:
    # For init, which makes this account if it is missing.
    ADMIN_NAME: "ADMIN-NAME"
    ADMIN_PASSWORD: ((random.ADMIN_PASSWORD))

    NTFY_BASE_URL: ((url))
    NTFY_LISTEN_HTTP: ((listen))
    NTFY_BEHIND_PROXY: true
    NTFY_DATABASE_URL: ((database.url))
    NTFY_ATTACHMENT_CACHE_DIR: ((volumes.attachments))

    NTFY_AUTH_DEFAULT_ACCESS: deny-all
    NTFY_ENABLE_LOGIN: true
    NTFY_REQUIRE_LOGIN: true
    NTFY_ENABLE_SIGNUP: false

    # Instant delivery to an iPhone needs this. It tells ntfy.sh each message's id and a hash of its topic.
    # NTFY_UPSTREAM_BASE_URL: https://ntfy.sh
