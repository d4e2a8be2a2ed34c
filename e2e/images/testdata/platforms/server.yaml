# A server with only the ingresses, the login and the database. NETWORK is its own, and a test appends its apps.
version: 1
name: box
domain: example.com
nodes:
  box: {mesh: NETWORK.10}
ingress:
  private: [NETWORK.48/28]
users:
  alice: {email: alice@example.com, groups: [administrators]}
auth: {provider: dex}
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
