# Sign in to Vaultwarden with "Use single sign-on", which is the only way to an account. Each person then chooses the
# master password that encrypts their vault. Its admin page is off. Every device that uses it has to trust the
# platform's CA, unless croft.yaml has certificates.
#
# croft's tests have never run its program. These settings come from its documentation and source.
vaultwarden:
  title: Vaultwarden
  description: A password manager for Bitwarden's clients
  image: docker.io/vaultwarden/server:1.37.2
  user: 1000
  port: 8080
  health: /alive

  # Bitwarden's clients cannot pass a proxy's login, so Vaultwarden signs people in itself.
  login: oidc
  oidc:
    callback: /identity/connect/oidc-signin

  # This puts it on the internet, for devices that are not on the mesh.
  # expose: edge

  database: true
  volumes:
    data: {path: /data, size: 5Gi}

  env:
    DOMAIN: ((url))
    ROCKET_PORT: ((port))
    DATABASE_URL: ((database.url))
    IP_HEADER_TRUSTED_PROXIES: ((ingress.sources))
    SIGNUPS_ALLOWED: false

    SSO_ENABLED: true
    SSO_ONLY: true
    SSO_AUTHORITY: ((oidc.issuer))
    SSO_CLIENT_ID: ((oidc.clientID))
    SSO_CLIENT_SECRET: ((oidc.clientSecret))
    # The provider only signs people in. Vaultwarden keeps each device's session itself.
    SSO_AUTH_ONLY_NOT_SESSION: true
