package plan

// Textfiles is the folder on each node in which its own timers leave metrics, for node-exporter to serve.
const Textfiles = "/var/lib/croft/textfiles"
