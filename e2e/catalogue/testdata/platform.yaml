# A platform to which the tests add the catalogue's apps.
version: 1
domain: example.com
timezone: Europe/Lisbon

nodes:
  core: {mesh: 100.64.0.11, server: true}
  gate: {mesh: 100.64.0.12, public: 203.0.113.10}

users:
  bob: {email: bob@example.com, groups: [users]}
  alice: {email: alice@example.com, groups: [administrators]}

git:
  url: ssh://git@git.example.com/ops/home.git

postgres:
  image: ghcr.io/tensorchord/cloudnative-vectorchord:18.4-1.1.1
  preload: [vchord]

apps:
  nas:
    upstream: {url: "https://192.168.1.20:5001", verify: false}
    groups: [administrators]
