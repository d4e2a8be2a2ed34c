# Routes with several names, and backends that are not plain HTTP. The test adds the upstreams on this machine.
version: 1
domain: example.com
nodes:
  core: {mesh: 100.64.0.11}
ingress: {http: true}
users:
  admin: {email: admin@example.com, groups: [administrators]}
  guest: {email: guest@example.com, groups: [users]}
components:
  copyparty: {enabled: false}
  glance: {host: start}
  oauth2-proxy: {host: login}
  pocket-id: {host: id}
status:
  interval: 1s
x-echo: &echo
  local: {command: [croft-echo, -listen, ((listen))]}
  port: 8080
apps:
  blog:
    <<: *echo
    hosts: ["@", www, example.org, news.eu.example.com, shop.in]
    expose: edge
    login: oidc
    oidc: {callback: /oidc/callback}
    env: {URL: ((url))}
  notes:
    <<: *echo
    hosts: [notes, "@", old.notes.in.example.com]
    open: [/api]
  grpc:
    <<: *echo
    hosts: [grpc, grpc.home.arpa]
    protocol: h2c
    login: none
    health: /health
    env: {PROTOCOL: h2c}
  secure:
    <<: *echo
    protocol: https
    metrics: /metrics
    env: {PROTOCOL: https}
  far:
    upstream: {url: "https://nas.invalid:5001"}
    groups: [administrators]
