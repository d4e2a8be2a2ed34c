version: 1
name: household
domain: example.com
internal: lan
nodes:
  solo: {mesh: 100.64.0.11, public: 203.0.113.10, bind: 192.168.1.10}
users:
  admin: {email: admin@example.com, groups: [administrators]}
  kim: {email: kim@mail.test, groups: [users, family]}
git:
  url: ssh://git@git.example.com/ops/home.git
auth: {provider: dex}
ingress:
  rateLimit: {average: 50, burst: 120}
certificates: {email: admin@example.com, dns: cloudflare}
postgres: {size: 20Gi, preload: [pg_stat_statements]}
backup:
  endpoint: https://s3.test/
  bucket: household
  keyID: ((secret.S3_KEY_ID))
  key: ((secret.S3_KEY))
  keep: {daily: 7}
monitoring:
  metrics: {retention: 90d, size: 30Gi}
  logs: {retention: 7d, size: 5Gi}
  scrape:
    - {name: nas, targets: ["nas.test:9100"], token: ((secret.NAS_TOKEN))}
status:
  endpoints:
    - {name: Router, url: "https://router.test/"}
components:
  victoria-metrics:
    resources: {memory: 2Gi, cpu: 500m}
versions:
  gatus: v5.99.0
  cert-manager: v1.99.0
apps:
  photos:
    image: registry.test/photos:2.1.0
    user: 1000
    port: 2283
    host: pictures
    groups: [family]
    open: [/api]
    health: {path: /ping, start: 10m}
    metrics: /metrics
    resources: {memory: 1Gi, cpu: 250m}
    database: {extensions: [vector]}
    calls: [cache]
    command: [/bin/photos]
    args: [--config, ((files.photos.conf)), --price=$5]
    init: [[/bin/photos, migrate]]
    env:
      DATABASE_URL: ((database.url))
      BOARD: ((apps.board.url))
      CACHE_PASSWORD: ((apps.cache.random.PASSWORD))
      GREETING: hello
    files:
      photos.conf: {from: photos.conf}
      /etc/photos/mail.conf: |
        password = ((secret.SMTP_PASSWORD))
    volumes:
      library: {path: /library, size: 50Gi, backup: {exclude: [thumbs]}}
      work: {path: /work, scratch: true}
  cache:
    image: registry.test/cache:8.0.1
    port: 6379
    expose: none
    env: {PASSWORD: ((random.PASSWORD))}
  git-forge:
    image: registry.test/forge:11.0.0
    user: root
    port: 3000
    host: git
    expose: edge
    login: oidc
    oidc: {callback: [/oauth/callback, "app.forge:///callback"]}
    database: true
    env:
      ISSUER: ((oidc.issuer))
      CLIENT_SECRET: ((oidc.clientSecret))
      DB_PASSWORD: ((database.password))
    volumes:
      archive: {path: /archive, host: /srv/archive}
  wiki:
    chart:
      repository: https://charts.test
      name: wiki
      version: 1.2.3
      values:
        replicas: 1
        url: ((url))
        mail: {user: wiki, password: ((secret.SMTP_PASSWORD))}
    port: 3000
    login: none
  board:
    manifests: manifests
    port: 8000
    service: {name: web, port: 80}
    env: {KEY: ((random.KEY))}
patches:
  photos:
    - target: {kind: Deployment}
      patch: |
        - {op: add, path: /spec/template/spec/terminationGracePeriodSeconds, value: 90}
  cache:
    - resource: |
        apiVersion: batch/v1
        kind: CronJob
        metadata: {name: sweep}
        spec:
          schedule: 0 3 * * *
          jobTemplate:
            spec:
              template:
                spec:
                  restartPolicy: Never
                  containers:
                    - {name: sweep, image: registry.test/cache:8.0.1, args: ["${HOME}", ops@example.com]}
