apiVersion: v1
kind: Config
current-context: lab
contexts:
  - name: lab
    context: {cluster: lab, user: lab}
clusters:
  - name: lab
    cluster:
      server: {{.Server}}
      certificate-authority: {{.CA}}
users:
  - name: lab
    user:
      client-certificate: {{.Client}}
      client-key: {{.Client}}
