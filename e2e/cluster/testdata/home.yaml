# One machine behind a port forward, with no token for DNS. The test appends its certificates.
version: 1
name: house
domain: example.com
timezone: Europe/Paris
nodes:
  core: {mesh: 100.64.0.11, public: 203.0.113.10, bind: 100.64.0.11}
ingress:
  http: true
  private: [100.64.0.2]
users:
  admin: {email: admin@example.com, groups: [administrators]}
git:
  url: ssh://git@git.example.com/ops/home.git
auth:
  provider: dex

# The other platform has these, and they would double the time that this one takes.
components:
  copyparty: {enabled: false}
  glance: {enabled: false}
  grafana: {enabled: false}
  kube-state-metrics: {enabled: false}
  log-collector: {enabled: false}
  node-exporter: {enabled: false}
  victoria-logs: {enabled: false}
  victoria-metrics: {enabled: false}
  vmagent: {enabled: false}

apps:
  blog:
    image: lab.test/echo:1.0
    port: 8080
    hosts: ["@", www, example.org]
    expose: edge
    login: none
    env: {LISTEN: ((listen))}

  # Only the ingress keeps strangers from it.
  diary:
    image: lab.test/echo:1.0
    port: 8080
    login: none
    ports:
      feed: {port: 9000, expose: internal}
    command: [sh, -c, 'httpd -p 9000; exec croft-echo']
    env: {LISTEN: ((listen))}

  notes:
    image: lab.test/echo:1.0
    port: 8080
    env: {LISTEN: ((listen))}
