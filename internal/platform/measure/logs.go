package measure

// LogCollector is the component that the measures of delivery come from.
const LogCollector = "log-collector"

// Fluent Bit has both counters from its start.
const (
	// LogRetries counts the tries to deliver a chunk of lines that failed in the last five minutes.
	LogRetries = `sum by (node) (increase(fluentbit_output_retries_total[5m]))`
	// LogsDropped counts the lines of the last hour that the store refused, or that a full buffer gave up.
	LogsDropped = `sum by (node) (increase(fluentbit_output_dropped_records_total[1h]))`
)
