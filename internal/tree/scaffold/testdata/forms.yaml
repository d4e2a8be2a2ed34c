version: 1
domain: example.com
nodes:
  core: {mesh: 100.64.0.11, server: true}
users:
  admin: {email: admin@example.com, groups: [administrators]}

postgres: {image: "ghcr.io/example/postgres:17.5-0.4.3", size: 20Gi}

apps:
  flow: {image: nginx:1.29.1}
  digest:
    # image: example.com/retired:1.0
    image: 'registry.example.com:5000/team/web:v2@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa'  # was image: example.com/web:v1
    local:
      go: example.com/team/web/v2/cmd/web@v2.0.1
    env: {logo: example.com/logo@v1, base_image: example.com/base:1}
  untagged:
    image: registry.example.com:5000/fixed@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa

  block-chart:
    chart:
      # The order is free.
      version: "6.9.1"  # name: not this
      name: podinfo
      repository: https://charts.example.com/stable
      values:
        name: other
        version: 9.9.9
        image: {repository: example.com/podinfo, tag: 1.0.0}
  flow-chart:
    chart: {repository: "https://charts.example.org", name: wiki, version: 6.9.1, values: {name: other}}
  oci-chart:
    chart:
      repository: oci://registry.example.com/charts/
      name: notes
      version: v1.2.3-rc.1
  # retired:
  #   chart: {repository: https://charts.example.org, name: old, version: 1.0.0}
