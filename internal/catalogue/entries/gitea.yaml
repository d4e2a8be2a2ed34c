# Gitea is behind the platform's login, and makes an account for each person who passes it. The user in ADMIN_NAME
# administers it. git cannot pass that login, so to clone and push, publish the port for SSH and add your key under
# Settings. Gitea 1.25 lacks the PKCE that "login: oidc" needs, so for a forge on the internet add forgejo instead.
#
# croft's tests run these settings with conda-forge's build of Gitea 1.25.5, in an image of their own.
gitea:
  title: Gitea
  description: A git forge, behind the login
  image: docker.io/gitea/gitea:1.25.5-rootless
  user: 1000
  port: 3000
  health: /api/healthz
  resources: {memory: 1Gi}

  ports:
    ssh:
      port: 2222
      # This publishes SSH on the mesh. Gitea admits only its users' keys.
      # expose: internal

  database: true
  volumes:
    data: {path: /var/lib/gitea, size: 20Gi}
    config: {path: /etc/gitea}

  # An init command replaces the image's entry point, which writes app.ini, so this one runs the script through it.
  init: [/usr/local/bin/docker-entrypoint.sh, sh, ((files.setup.sh))]
  files:
    setup.sh: |
      set -eu
      gitea migrate
      administrators=$(gitea admin user list --admin)
      if ! echo "$administrators" | grep -q '^[0-9][0-9]*[[:space:]]'; then
        gitea admin user create --admin --username "$ADMIN_NAME" --email "$ADMIN_EMAIL" \
          --random-password --random-password-length 40 --must-change-password=false >/dev/null
      fi

  env:
    # For setup.sh, which makes this account while Gitea has no administrator.
    ADMIN_NAME: "ADMIN-NAME"
    ADMIN_EMAIL: "ADMIN-EMAIL"

    GITEA__server__ROOT_URL: ((url))/
    GITEA__server__DOMAIN: ((host))
    GITEA__server__SSH_DOMAIN: ((host))
    GITEA__server__SSH_PORT: ((ports.ssh))
    GITEA__server__SSH_LISTEN_PORT: ((ports.ssh))
    GITEA__repository__DISABLE_HTTP_GIT: true

    GITEA__database__DB_TYPE: postgres
    GITEA__database__HOST: ((database.host)):((database.port))
    GITEA__database__NAME: ((database.name))
    GITEA__database__USER: ((database.user))
    GITEA__database__PASSWD: ((database.password))

    GITEA__security__INSTALL_LOCK: true
    GITEA__security__SECRET_KEY: ((random.SECRET_KEY))
    GITEA__service__DISABLE_REGISTRATION: true
    GITEA__service__REQUIRE_SIGNIN_VIEW: true

    # Gitea believes these headers from whoever connects, so an app that calls it could claim to be anyone.
    GITEA__service__ENABLE_REVERSE_PROXY_AUTHENTICATION: true
    GITEA__service__ENABLE_REVERSE_PROXY_AUTO_REGISTRATION: true
    GITEA__service__ENABLE_REVERSE_PROXY_EMAIL: true
    GITEA__security__REVERSE_PROXY_AUTHENTICATION_USER: X-Auth-Request-Preferred-Username
    GITEA__security__REVERSE_PROXY_AUTHENTICATION_EMAIL: X-Auth-Request-Email
    GITEA__security__REVERSE_PROXY_TRUSTED_PROXIES: ((ingress.sources))

    # To see what is newer, run croft outdated. In a variable's name, _0X2E_ is a dot.
    GITEA__cron_0X2E_update_checker__ENABLED: false
