package spec

import "github.com/croft/croft/internal/plan"

// Alerts names the receivers of alerts.
type Alerts struct {
	Ntfy      plan.Text            `yaml:"ntfy" refs:"credential" doc:"An ntfy topic's URL, with its login in it if it has one."`
	Email     *Email               `yaml:"email" doc:"Mail, through your provider's server."`
	Discord   plan.Text            `yaml:"discord" refs:"credential" doc:"A Discord webhook's URL."`
	Telegram  *Telegram            `yaml:"telegram" doc:"Messages from a Telegram bot."`
	Slack     plan.Text            `yaml:"slack" refs:"credential" doc:"A Slack webhook's URL."`
	Webhook   plan.Text            `yaml:"webhook" refs:"credential" doc:"A URL that is sent alerts as JSON, in Alertmanager's format."`
	Heartbeat plan.Text            `yaml:"heartbeat" refs:"credential" doc:"A URL that is called every minute while alerting works."`
	Env       map[string]plan.Text `yaml:"env" names:"capitals" refs:"secrets" doc:"Variables for Grafana, which the files in alerts/ can use."`
}

// Email says how alerts are mailed, and to whom.
type Email struct {
	To       []string  `yaml:"to" required:"true" single:"true" form:"email" doc:"Who is mailed."`
	From     string    `yaml:"from" required:"true" form:"email" doc:"The sender, which has to be one that the server allows."`
	Host     string    `yaml:"host" required:"true" form:"machine" doc:"The SMTP server."`
	Port     int       `yaml:"port" min:"1" max:"65535" default:"587" doc:"Its port. 465 speaks TLS from the start, and any other has to offer STARTTLS."`
	TLS      bool      `yaml:"tls" default:"true" doc:"false sends in the clear, to a relay of your own that needs no login."`
	User     plan.Text `yaml:"user" refs:"whole" form:"line" doc:"The name to log in with. It needs password."`
	Password plan.Text `yaml:"password" refs:"credential" doc:"Their password, or a token. It needs user."`
}

// Telegram names a bot, and the chat that it writes in.
type Telegram struct {
	Token plan.Text `yaml:"token" required:"true" refs:"credential" doc:"The bot's token, from BotFather."`
	Chat  plan.Text `yaml:"chat" required:"true" refs:"whole" form:"chat" doc:"The chat, which the bot has to be in."`
}

// Receivers returns the receivers as a plan holds them.
func (a Alerts) Receivers() plan.Receivers {
	return plan.Receivers{
		Ntfy: a.Ntfy, Discord: a.Discord, Slack: a.Slack, Webhook: a.Webhook, Heartbeat: a.Heartbeat,
		Email: (*plan.Email)(a.Email), Telegram: (*plan.Telegram)(a.Telegram),
	}
}

func (v *validator) alertEmail() {
	at, email := Path{"monitoring", "alerts", "email"}, v.spec.Monitoring.Alerts.Email
	if email == nil {
		return
	}
	hasUser, hasPassword := v.given(at.with("user")), v.given(at.with("password"))
	inTheClear := !email.TLS && !v.doubtful(at.with("tls"))
	switch {
	case hasUser && !hasPassword:
		v.fail(at.with("password"), "is missing, and user needs it")
	case hasPassword && !hasUser:
		v.fail(at.with("user"), "is missing, and password needs it")
	case inTheClear && hasPassword:
		v.fail(at.with("tls"), "would send the password in the clear; remove this, or user and password")
	case inTheClear && email.Port == plan.ImplicitTLSPort:
		v.fail(at.with("tls"), "cannot be false on port %d, which speaks only TLS", plan.ImplicitTLSPort)
	}
}
