package local

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/croft/croft/internal/notify"
	"github.com/croft/croft/internal/plan"
)

const (
	// alertsPath is where vmalert posts, given ((state.alerts)).
	alertsPath = "/alerts/api/v2/alerts"
	// alertsLog names the log of what a server has sent, and has failed to.
	alertsLog = DutyOwner + ".alerts"
	// receiversFile has the notifier's last configuration, so that a server that cannot start can say so.
	receiversFile = configsDir + "/receivers.json"
)

var errNotTakenOver = errors.New("this server sends no alerts, since its backups are still another installation's; " +
	"if it is to replace that one, run croft backup take-over --server")

// notifierConfig returns nil unless the platform is a server that has receivers.
func (m *machine) notifierConfig() (*notify.Config, error) {
	site, evaluator := m.wanted.Site, m.wanted.Running(plan.AlertEvaluator)
	hasReceivers := site.Receivers != plan.Receivers{}
	if !site.Served || !hasReceivers || evaluator == nil {
		return nil, nil
	}
	receivers, err := notify.Resolve(site.Receivers, m.secrets)
	if err != nil {
		return nil, err
	}
	identity, err := m.state.Identity()
	return &notify.Config{
		Platform: identity.Name, Timezone: site.Timezone, Receivers: receivers,
		TrustBundle: m.state.trustBundle(), Evaluator: "http://" + address(m.port(evaluator.Name, "http")),
	}, err
}

// startNotifier returns a function that waits for the notifier to finish, once the daemon's life has ended.
func (d *daemon) startNotifier() (wait func()) {
	d.notifier = notify.New(notify.Options{
		File: d.state.path(alertsFile),
		Now:  time.Now,
		Muted: func() error {
			if d.state.BackupRecord().NotTakenOver {
				return errNotTakenOver
			}
			return nil
		},
		StartFailure: d.whyNotStarted,
		// A receiver may be one of the server's own apps.
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
			host, port, err := net.SplitHostPort(address)
			if err != nil {
				return nil, err
			}
			return d.dialFor(ctx, host, port)
		},
		Log: func(level, text string) { d.logs.Note(alertsLog, level, text) },
	})
	var last notify.Config
	if err := d.state.readJSON(receiversFile, &last); err == nil {
		d.notifier.Configure(last)
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		d.notifier.Run(d.life)
	}()
	return func() { <-finished }
}

func (d *daemon) configureNotifier(config *notify.Config) {
	if config == nil {
		config = new(notify.Config)
	}
	d.notifier.Configure(*config)
	if !d.state.Server {
		return
	}
	if err := d.state.writeJSON(receiversFile, config); err != nil {
		d.logs.Note(alertsLog, "warn", "a failure to start may not reach these receivers: "+err.Error())
	}
}

func (d *daemon) testAlerts(ctx context.Context, _ struct{}) ([]notify.Result, error) {
	return d.notifier.Test(ctx)
}

// TestAlerts has the running server send a test message through each of its channels.
func (s State) TestAlerts(ctx context.Context) ([]notify.Result, error) {
	return call[[]notify.Result](ctx, s, "test-alerts", struct{}{})
}
