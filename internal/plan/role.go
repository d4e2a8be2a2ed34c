package plan

// Role is a service that one component performs for all the others.
type Role string

// The roles.
const (
	DatabaseServer   Role = "database server"
	IdentityProvider Role = "identity provider"
	LoginGate        Role = "login"
	InternalIngress  Role = "internal ingress"
	EdgeIngress      Role = "edge ingress"
	MetricsStore     Role = "metrics store"
	MetricsScraper   Role = "metrics scraper"
	LogStore         Role = "log store"
	// AlertEvaluator exists only on one machine.
	AlertEvaluator Role = "alert evaluator"
	// These exist only in a cluster.
	DatabaseOperator  Role = "database operator"
	CertificateIssuer Role = "certificate issuer"
	NameServer        Role = "DNS stub"
	Dashboards        Role = "dashboards"
	RemoteDriver      Role = "driver for remotes"
	SecretsOperator   Role = "secrets operator"
	BackupOperator    Role = "backup operator"
)
