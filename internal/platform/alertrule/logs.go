package alertrule

import "github.com/croft/croft/internal/platform/measure"

var (
	logsUndelivered = Rule{
		Group: kubernetes, UID: "logs-undelivered", Title: "Logs not delivered",
		Query: measure.LogRetries, Above: true, For: "10m", Source: measure.LogCollector,
		Subject: onNode,
		Next: "Its lines wait on its disk, up to 500 MB. " +
			"Run croft status for victoria-logs, and croft logs log-collector for the cause.",
	}
	logsLost = Rule{
		Group: kubernetes, UID: "logs-lost", Title: "Logs lost",
		Query: measure.LogsDropped, Above: true, For: "0s", Source: measure.LogCollector,
		Subject: onNode,
		Next: "Its buffer was full, or the store refused some lines. " +
			"Run croft status for victoria-logs, and croft logs log-collector for the cause.",
	}
)
