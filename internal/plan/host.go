package plan

// Textfiles is the folder on each node in which its own timers leave metrics, for node-exporter to serve.
const Textfiles = "/var/lib/croft/textfiles"

// AgentToken lets a machine join the cluster as an agent, and no more than that.
var AgentToken = Secret{Name: "k3s/agent-token", Recipe: Token}
