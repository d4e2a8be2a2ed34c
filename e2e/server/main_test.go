//go:build linux && full

// Package server tests croft serve --install on one of the lab's hosts, which boots a real systemd. Nothing is ever
// installed on the machine that runs the tests.
package server

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/croft/croft/e2e/testbed"
	"github.com/croft/croft/internal/local/service"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

var workspace testbed.Workspace

var (
	must       = testbed.Must
	contains   = testbed.Contains
	differs    = testbed.Differs
	eventually = testbed.Eventually
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) (err error) {
	if workspace, err = testbed.NewWorkspace(); err != nil {
		return err
	}
	defer os.RemoveAll(workspace.Dir)
	if err := obtainPrograms(); err != nil {
		return err
	}
	m.Run()
	return nil
}

// obtainPrograms fills the cache that an installed server uses. A box has a copy of the machine's files, and no way to
// the registries.
func obtainPrograms() error {
	var wanted []plan.Program
	for _, pin := range []string{
		"copyparty", "dex", "gatus", "glance", "node-exporter", "oauth2-proxy", "podman", "postgres", "restic",
		"traefik", "victoria-logs", "victoria-metrics", "vmagent", "vmalert",
	} {
		wanted = append(wanted, plan.Program{Pin: pin})
	}
	display := programs.NewDisplay(os.Stderr, false)
	defer display.Close()
	for _, result := range (programs.Cache{Dir: service.Cache}).Obtain(context.Background(), wanted, display.Report) {
		if result.Err != nil {
			return result.Err
		}
	}
	return nil
}
