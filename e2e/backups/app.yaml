
  ledger:
    port: 8080
    health: /health
    login: oidc
    oidc: {callback: /oidc/callback}
    database: true
    volumes:
      data: {path: /data, backup: {exclude: [cache]}}
    env:
      LISTEN: ((listen))
      DATABASE_URL: ((database.url))
      MARKER_FILE: ((volumes.data))/marker
      KEY: ((random.KEY))
      URL: ((url))
      ISSUER: ((oidc.issuer))
      CLIENT_ID: ((oidc.clientID))
      CLIENT_SECRET: ((oidc.clientSecret))
