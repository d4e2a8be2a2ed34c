# A platform for one test to change and break. The apps come last, so that more can be appended.
version: 1
domain: example.com
nodes:
  core: {mesh: 100.64.0.11}
users:
  admin: {email: admin@example.com, groups: [administrators]}
  guest: {email: guest@example.com, groups: [users]}
components:
  copyparty: {enabled: false}
status:
  interval: 1s
apps:
  notes:
    local: {command: [croft-echo, -listen, ((listen))]}
    port: 8080
    health: /health
    database: true
    env:
      DATABASE_URL: ((database.url))
      GREETING: hello
