package plan

// The names of the two alerts that say whether alerting itself works. The first fires while it does, and the second
// while there is nothing to evaluate.
const (
	WatchdogAlert  = "Watchdog"
	NoMetricsAlert = "No metrics"
)

// Receivers says where alerts are sent. Each Text is empty, or is one reference to the secret that holds a URL.
type Receivers struct {
	Ntfy, Discord, Slack, Webhook Text
	Email                         *Email
	Telegram                      *Telegram
	// Heartbeat is told that alerting works, and gets no alerts.
	Heartbeat Text
}

// ImplicitTLSPort is the port on which a mail server speaks TLS from the start, and not after STARTTLS.
const ImplicitTLSPort = 465

// Email says how alerts are mailed, and to whom.
type Email struct {
	To         []string
	From, Host string
	Port       int
	TLS        bool
	// User and Password are both empty for a server that needs no login.
	User, Password Text
}

// Telegram names a bot, and the chat that it writes in.
type Telegram struct {
	Token, Chat Text
}

// AlertsAnyone reports whether there is a receiver besides the heartbeat.
func (r Receivers) AlertsAnyone() bool { return r != Receivers{Heartbeat: r.Heartbeat} }
