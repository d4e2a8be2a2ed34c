# A platform with only the ingresses, the login and the database. A test appends its apps.
version: 1
domain: example.com
up: {images: true}
nodes:
  core: {mesh: 100.64.0.11}
users:
  alice: {email: alice@example.com, groups: [administrators]}
components:
  copyparty: {enabled: false}
  gatus: {enabled: false}
  glance: {enabled: false}
  grafana: {enabled: false}
  log-collector: {enabled: false}
  kube-state-metrics: {enabled: false}
  node-exporter: {enabled: false}
  victoria-logs: {enabled: false}
  victoria-metrics: {enabled: false}
  vmagent: {enabled: false}
apps:
