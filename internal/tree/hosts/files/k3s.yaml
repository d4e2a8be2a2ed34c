# Settings of your own go in /etc/rancher/k3s/config.yaml.d/.
node-name: "{{.Name}}"
node-ip: "@MESH_IP@"
flannel-iface: "@MESH_INTERFACE@"
resolv-conf: /etc/rancher/k3s/resolv.conf
{{- if .Server}}
disable: [traefik, servicelb]
secrets-encryption: @SECRETS_ENCRYPTION@
# The server's own token is an administrator's credential. k3s makes it, and it never leaves this machine.
agent-token: "@AGENT_TOKEN@"
{{- else}}
server: "https://@SERVER_IP@:6443"
token: "@AGENT_TOKEN@"
{{- end}}
