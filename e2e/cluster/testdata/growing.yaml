# A platform that starts on one server, and grows into a cluster. The test appends where it stands.
version: 1
name: house
domain: example.com
users:
  admin: {email: admin@example.com, groups: [administrators]}
auth:
  provider: dex

# None of these has data that backups cover, and they would double the time that the test takes.
components:
  glance: {enabled: false}
  grafana: {enabled: false}
  kube-state-metrics: {enabled: false}
  log-collector: {enabled: false}
  node-exporter: {enabled: false}
  victoria-logs: {enabled: false}
  victoria-metrics: {enabled: false}
  vmagent: {enabled: false}

folders:
  scans: {host: /var/lib/scans, backup: true}

apps:
  ledger:
    image: registry.example.com/echo:1.0
    user: 0
    port: 8080
    database: true
    volumes:
      data: {path: /data}
    env: {LISTEN: ((listen))}

  scanner:
    image: registry.example.com/echo:1.0
    user: 1000
    port: 8080
    expose: edge
    login: oidc
    oidc: {callback: /oidc/callback}
    volumes:
      scans: {path: /scans, folder: scans}
      inbox: {path: /inbox, host: /var/lib/inbox, backup: true}
    env:
      LISTEN: ((listen))
      URL: ((url))
      ISSUER: ((oidc.issuer))
      CLIENT_ID: ((oidc.clientID))
      CLIENT_SECRET: ((oidc.clientSecret))
