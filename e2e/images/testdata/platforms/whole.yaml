# A platform with every component but the file manager. A test appends its apps.
version: 1
domain: example.com
up: {images: true}
nodes:
  core: {mesh: 100.64.0.11}
users:
  alice: {email: alice@example.com, groups: [administrators]}
components:
  copyparty: {enabled: false}
apps:
