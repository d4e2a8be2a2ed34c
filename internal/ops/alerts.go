package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/croft/croft/internal/notify"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
)

// An AlertTest says how each receiver took a test message.
type AlertTest struct {
	Results []notify.Result
	// Verdict is nil if all of them took it, and otherwise an [UnhealthyError].
	Verdict error
}

func newAlertTest(results []notify.Result) AlertTest {
	var failed []string
	for _, result := range results {
		if result.Failure != "" {
			failed = append(failed, result.Channel)
		}
	}
	test := AlertTest{Results: results}
	if len(failed) > 0 {
		test.Verdict = UnhealthyError("the test has failed for " + prose.List(failed))
	}
	return test
}

// TestAlerts goes through the daemon, and so by the way that an alert takes.
func (t localTarget) TestAlerts(ctx context.Context) (AlertTest, error) {
	if !t.state.Server {
		return AlertTest{}, fmt.Errorf("croft up sends no alerts, and does not read the receivers' secrets; "+
			"%s status --local shows those that fire\nTo test the receivers, add --server or --cluster", t.Croft)
	}
	results, err := t.state.TestAlerts(ctx)
	if err == nil && len(results) == 0 {
		err = fmt.Errorf("the server has no receiver; add one to monitoring.alerts in %s, and run %s serve",
			spec.FileName, t.Croft)
	}
	return newAlertTest(results), t.withStartHint(err)
}

// TestAlerts sends from this machine, and needs no cluster.
func (t clusterTarget) TestAlerts(ctx context.Context) (AlertTest, error) {
	r, err := t.loadRepository()
	if err != nil {
		return AlertTest{}, err
	}
	site := r.plan.Site
	if site.Receivers == (plan.Receivers{}) {
		return AlertTest{}, errors.New("there is no receiver; add one to monitoring.alerts in " + spec.FileName)
	}
	store, err := repo.OpenSecrets(t.Dir, t.Croft)
	if err != nil {
		return AlertTest{}, err
	}
	values, err := store.Load()
	if err != nil {
		return AlertTest{}, err
	}
	receivers, err := notify.Resolve(site.Receivers, values)
	if err != nil {
		hint := "Give a secret its value with: " + t.setCommand("NAME", Cluster)
		if r.usesInfisical() {
			hint = "This test reads " + SecretsFile + ", and not Infisical. " + hint
		}
		return AlertTest{}, fmt.Errorf("%w\n%s", err, hint)
	}
	t.Frontend.Warn("this sends from this machine, with the values in " + SecretsFile +
		"; it does not exercise Grafana, which sends the cluster's alerts")
	config := notify.Config{Platform: r.spec.Name, Timezone: site.Timezone, Receivers: receivers}
	return newAlertTest(notify.Test(ctx, config)), nil
}
