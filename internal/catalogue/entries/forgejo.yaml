# Sign in to Forgejo with "sso", which is the only way to an account, and choose a user name. It reserves some, such
# as admin. Members of administrators administer it, from their second sign-in at the latest. Push over HTTPS with an
# access token from its settings, or publish the port for SSH.
#
# croft's tests have never run its program. These settings come from its documentation and source.
forgejo:
  title: Forgejo
  description: A git forge, which can be public
  image: codeberg.org/forgejo/forgejo:15.0.11-rootless
  user: 1000
  port: 3000
  health: /api/healthz
  resources: {memory: 1Gi}

  login: oidc
  oidc:
    # "sso" is the name that setup.sh gives the provider.
    callback: /user/oauth2/sso/callback

  # This puts it on the internet. To let anyone read its public repositories, also set REQUIRE_SIGNIN_VIEW to false.
  # expose: edge

  ports:
    ssh:
      port: 2222
      # This publishes SSH on the internet, and "internal" on the mesh. Forgejo admits only its users' keys.
      # expose: edge

  database: true
  volumes:
    data: {path: /var/lib/gitea, size: 20Gi}

  # Forgejo keeps its providers in the database, so a script puts ours there. An init command replaces the image's
  # entry point, which writes app.ini, so this one runs the script through it.
  init: [/usr/local/bin/docker-entrypoint.sh, sh, ((files.setup.sh))]
  files:
    setup.sh: |
      # Runs before every start of Forgejo. It fails, and is tried again, until the provider answers.
      set -eu

      forgejo migrate

      # Forgejo makes its first account an administrator, whoever that is. This one takes the place, and nobody knows
      # its password.
      administrators=$(forgejo admin user list --admin)
      if ! echo "$administrators" | grep -q '^[0-9][0-9]*[[:space:]]'; then
        forgejo admin user create --admin --username caretaker --email caretaker@example.invalid \
          --random-password --random-password-length 40 >/dev/null
      fi

      providers=$(forgejo admin auth list)
      id=$(echo "$providers" | awk '$2 == "sso" { print $1 }')
      if [ -n "$id" ]; then
        set -- update-oauth --id "$id"
      else
        set -- add-oauth
      fi

      # Forgejo takes the secret only as an argument, so ps on the node shows it while this command runs.
      forgejo admin auth "$@" --name sso --provider openidConnect \
        --auto-discover-url "$OIDC_ISSUER/.well-known/openid-configuration" \
        --key "$OIDC_CLIENT_ID" --secret "$OIDC_CLIENT_SECRET" \
        --scopes email --scopes profile --scopes groups \
        --group-claim-name groups --admin-group administrators

  env:
    FORGEJO__server__ROOT_URL: ((url))/
    FORGEJO__server__DOMAIN: ((host))
    FORGEJO__server__START_SSH_SERVER: true
    FORGEJO__server__SSH_DOMAIN: ((host))
    FORGEJO__server__SSH_PORT: ((ports.ssh))
    FORGEJO__server__SSH_LISTEN_PORT: ((ports.ssh))
    FORGEJO__server__LFS_START_SERVER: true

    FORGEJO__database__DB_TYPE: postgres
    FORGEJO__database__HOST: ((database.host)):((database.port))
    FORGEJO__database__NAME: ((database.name))
    FORGEJO__database__USER: ((database.user))
    FORGEJO__database__PASSWD: ((database.password))

    FORGEJO__security__INSTALL_LOCK: true
    FORGEJO__security__SECRET_KEY: ((random.SECRET_KEY))
    FORGEJO__security__REVERSE_PROXY_TRUSTED_PROXIES: ((ingress.sources))

    FORGEJO__service__REQUIRE_SIGNIN_VIEW: true
    FORGEJO__service__ALLOW_ONLY_EXTERNAL_REGISTRATION: true
    FORGEJO__service__ENABLE_INTERNAL_SIGNIN: false
    # This is the older OpenID, with which a stranger could bring a provider of their own.
    FORGEJO__openid__ENABLE_OPENID_SIGNIN: false
    FORGEJO__openid__ENABLE_OPENID_SIGNUP: false

    # For setup.sh.
    OIDC_ISSUER: ((oidc.issuer))
    OIDC_CLIENT_ID: ((oidc.clientID))
    OIDC_CLIENT_SECRET: ((oidc.clientSecret))
