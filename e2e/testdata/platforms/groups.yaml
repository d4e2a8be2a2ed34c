# People in every kind of group, and apps for some of them.
version: 1
domain: example.com
nodes:
  core: {mesh: 100.64.0.11}
users:
  kid: {email: kid@example.com, groups: [family]}
  admin: {email: admin@example.com, groups: [administrators]}
  guest: {email: guest@example.com, groups: [users]}
  parent: {email: parent@example.com, groups: [users, family]}
  host: {email: host@example.com, groups: [users, street]}
  cousin: {email: cousin@example.com, groups: [family, Friends]}
  neighbour: {email: neighbour@example.com, groups: [street]}
auth:
  groups: [family, Friends]
components:
  copyparty: {enabled: false}
  gatus: {groups: [administrators, Friends]}
  victoria-metrics: {groups: [administrators, Friends]}
  traefik-edge: {groups: [administrators, Friends]}
status:
  interval: 1s
apps:
  notes:
    local: {command: [croft-echo, -listen, ((listen))]}
    port: 8080
  films:
    local: {command: [croft-echo, -listen, ((listen))]}
    port: 8080
    groups: [family, administrators]
  games:
    local: {command: [croft-echo, -listen, ((listen))]}
    port: 8080
    groups: [Friends, street]
