//go:build full

package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"testing"
)

func TestFullGatusIsAllGreen(t *testing.T) {
	p := shared(t)
	// One of each kind: internal and edge routes, which need the DNS stub, and backends on either node.
	checkProbes(t, p.administrator(t),
		"routes/reader", "routes/site", "routes/dex", "apps/reader", "apps/inner", "platform/postgres",
		"kubernetes/reader", "platform/k8up", "platform/Flux", "platform/Nodes")
}

// checkProbes waits until all of Gatus's probes pass. It names some that must be among them, each as GROUP/NAME.
func checkProbes(t *testing.T, v *visitor, wanted ...string) {
	t.Helper()
	type endpoint struct {
		Name, Group string
		Results     []struct {
			Success bool
			Status  int
			Errors  []string
		}
	}
	eventually(t, "every probe passes", func(ctx context.Context) error {
		endpoints, err := fetch[[]endpoint](ctx, v, internal("status")+"/api/v1/endpoints/statuses?pageSize=1")
		errs, probed := []error{err}, map[string]bool{}
		for _, e := range endpoints {
			probed[e.Group+"/"+e.Name] = true
			if len(e.Results) == 0 || !e.Results[0].Success {
				errs = append(errs, fmt.Errorf("%+v", e))
			}
		}
		for _, name := range wanted {
			if !probed[name] {
				errs = append(errs, fmt.Errorf("%s is not probed", name))
			}
		}
		return errors.Join(errs...)
	})
}

func TestFullEveryScrapeTargetIsUp(t *testing.T) {
	p := shared(t)
	v := p.administrator(t)
	want := map[string][]string{}
	for _, job := range []string{
		"cert-manager", "cloudnative-pg", "dex", "echo", "gatus", "k8up", "kube-state-metrics", "oauth2-proxy",
		"postgres", "traefik-edge", "traefik-internal", "victoria-logs", "victoria-metrics", "vmagent",
	} {
		want[job] = []string{"1"}
	}
	for _, onEachNode := range []string{"cadvisor", "kubelet", "log-collector", "node-exporter"} {
		want[onEachNode] = []string{"1", "1"}
	}
	eventually(t, "every target is up", func(ctx context.Context) error {
		targets, err := query(ctx, v, "up")
		got := map[string][]string{}
		for _, target := range targets {
			got[target.Metric.Job] = append(got[target.Metric.Job], target.Value[1].String())
		}
		return errors.Join(err, differs(want, got))
	})
}

func TestFullTheClustersOwnStateIsMeasured(t *testing.T) {
	v := shared(t).administrator(t)
	for _, series := range []string{
		`certmanager_certificate_expiration_timestamp_seconds{namespace="traefik-edge"}`,
		`container_memory_working_set_bytes{namespace="reader"}`,
		`gotk_resource_info{name="reader",ready="True"}`,
		`kubelet_volume_stats_used_bytes{namespace="postgres"}`,
		`node_filesystem_size_bytes{node="gate"}`,
	} {
		eventually(t, series, func(ctx context.Context) error {
			samples, err := query(ctx, v, series)
			if err == nil && len(samples) == 0 {
				return errors.New("there is no such series")
			}
			return err
		})
	}
}

type sample struct {
	Metric struct{ Job string }
	Value  [2]json.Number // the time, and the value
}

func query(ctx context.Context, v *visitor, expression string) ([]sample, error) {
	type answer struct {
		Data struct{ Result []sample }
	}
	a, err := fetch[answer](ctx, v, internal("metrics")+"/api/v1/query?nocache=1&query="+url.QueryEscape(expression))
	return a.Data.Result, err
}
