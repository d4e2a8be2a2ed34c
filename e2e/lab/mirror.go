//go:build full

package lab

import (
	"context"
	"net/http"
	"net/http/cgi"
	"path/filepath"
	"time"
)

// mirroredHosts are the outside hosts that a tree names. The forge answers for them over HTTPS: for the first with git,
// and for the others with an index of charts.
var mirroredHosts = []string{
	"github.com",
	"charts.jetstack.io",
	"cloudnative-pg.github.io",
	"fluent.github.io",
	"grafana-community.github.io",
	"k8up-io.github.io",
}

const (
	traefikChart    = "traefik/traefik-helm-chart"
	traefikChartTag = "v41.3.0"
	// traefikModule has the same CRDs as the chart's repository.
	traefikModule = "github.com/traefik/traefik/v3@v3.7.13"
)

func (l *Lab) startMirror(ctx context.Context) error {
	repositories := filepath.Join(l.dir, "mirror")
	crds, err := moduleFiles(ctx, traefikModule, "docs/content/reference/dynamic-configuration/traefik.io_*.yaml")
	if err != nil {
		return err
	}
	repository := filepath.Join(repositories, traefikChart)
	args := []string{l.file("scripts/mirror.sh"), repository, traefikChartTag, "traefik/crds"}
	if _, err := l.Workstation.Run(ctx, "sh", append(args, crds...)...); err != nil {
		return err
	}

	mux := http.NewServeMux()
	mux.Handle("github.com/", &cgi.Handler{
		Path: l.programs["git"], Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + repositories, "GIT_HTTP_EXPORT_ALL=1"},
	})
	index := func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "config/charts.yaml") }
	for _, repository := range []string{
		"charts.jetstack.io",
		"cloudnative-pg.github.io/charts",
		"fluent.github.io/helm-charts",
		"grafana-community.github.io/helm-charts",
		"k8up-io.github.io/k8up",
	} {
		mux.HandleFunc(repository+"/index.yaml", index)
	}
	return l.serveHTTPS(mux)
}

// startRegistry serves the registry, and no mirror.
func (l *Lab) startRegistry(context.Context) error { return l.serveHTTPS(http.NewServeMux()) }

// serveHTTPS has the forge answer with a mux, to which it adds the registry.
func (l *Lab) serveHTTPS(mux *http.ServeMux) error {
	l.registry = newRegistry()
	mux.Handle(Registry+"/", l.registry)

	certificate, err := l.authority.server(append([]string{Registry}, mirroredHosts...)...)
	if err != nil {
		return err
	}
	listener, err := l.Workstation.Listen(forgeAddress + ":443")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: mux, ErrorLog: l.log, ReadHeaderTimeout: time.Minute}
	l.onClose(server.Close)
	go server.ServeTLS(listener, certificate, certificate) //nolint:errcheck // it ends when it is closed
	return nil
}
