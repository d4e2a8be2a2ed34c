//go:build linux && (full || release)

// Package images tests croft up and croft serve with apps that are container images. The images are real programs,
// packed by the tests and served by registries of their own.
//
// The test binary first obtains every program. It then runs itself again in new network, mount and PID namespaces, so
// that nothing can reach another machine and nothing outlives the tests. That needs root.
package images

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/croft/croft/e2e/ntfy"
	"github.com/croft/croft/e2e/realapps"
	"github.com/croft/croft/e2e/testbed"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

// suppliesVariable carries the supplies into the namespaces, and tells the test binary that it is inside them.
const suppliesVariable = "CROFT_TEST_SUPPLIES"

// supplies is what has been obtained and built outside the namespaces.
var supplies struct {
	Workspace testbed.Workspace
	// Bin holds the folder of each pin's programs.
	Bin      map[string]string
	RealApps realapps.Programs
	// Ntfy is the program's path.
	Ntfy string
}

var (
	must       = testbed.Must
	contains   = testbed.Contains
	differs    = testbed.Differs
	eventually = testbed.Eventually
)

func TestMain(m *testing.M) {
	run := runOutside
	if os.Getenv(suppliesVariable) != "" {
		run = func() error { return runInside(m) }
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runInside runs the tests. The shared platform needs no stopping, since it ends with the PID namespace.
func runInside(m *testing.M) error {
	if err := json.Unmarshal([]byte(os.Getenv(suppliesVariable)), &supplies); err != nil {
		return fmt.Errorf("read %s: %w", suppliesVariable, err)
	}
	m.Run()
	return nil
}

func runOutside() error {
	if err := checkThisMachine(); err != nil {
		return err
	}
	workspace, err := testbed.NewWorkspace()
	if err != nil {
		return err
	}
	defer os.RemoveAll(workspace.Dir)
	supplies.Workspace = workspace
	if err := obtainPrograms(programs.Cache{Dir: workspace.Cache}); err != nil {
		return err
	}
	encoded, err := json.Marshal(supplies)
	if err != nil {
		return err
	}

	cmd := exec.Command("unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
		"sh", "testdata/scripts/network.sh")
	cmd.Args = append(cmd.Args, os.Args...)
	// The rest of the environment stays outside, with any proxy or registry login that it names.
	cmd.Env = []string{suppliesVariable + "=" + string(encoded), "PATH=" + strings.Join(systemFolders, ":")}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("run the tests in their namespaces: %w", err)
	}
	return nil
}

// systemFolders hold the programs that the tests take from the machine.
var systemFolders = []string{"/usr/sbin", "/usr/bin", "/sbin", "/bin"}

func checkThisMachine() error {
	if os.Geteuid() != 0 {
		return errors.New("these tests make namespaces, so they must run as root")
	}
	debianPackages := map[string]string{
		"busybox":   "busybox-static",
		"ip":        "iproute2",
		"named":     "bind9",
		"newuidmap": "uidmap",
		"nsenter":   "util-linux",
		"ssh":       "openssh-client",
	}
	for program, pkg := range debianPackages {
		found := slices.ContainsFunc(systemFolders, func(folder string) bool {
			_, err := os.Stat(filepath.Join(folder, program))
			return err == nil
		})
		if !found {
			return fmt.Errorf("%s is missing; on Debian, run: apt-get install %s", program, pkg)
		}
	}
	return nil
}

func obtainPrograms(cache programs.Cache) error {
	display := programs.NewDisplay(os.Stderr, false)
	defer display.Close()
	ctx := context.Background()
	var err error
	if supplies.RealApps, err = realapps.Obtain(ctx, cache, display.Report); err != nil {
		return err
	}
	if supplies.Ntfy, err = ntfy.Obtain(ctx, cache, display.Report); err != nil {
		return err
	}
	results, err := cache.ObtainFrom(ctx, os.DirFS("."), pins("nginx", "pebble", "valkey"), display.Report)
	if err != nil {
		return err
	}
	ofLab, err := cache.ObtainFrom(ctx, os.DirFS("../lab"), pins("rclone"), display.Report)
	if err != nil {
		return err
	}
	maps.Copy(results, ofLab)
	shipped := pins(
		"dex", "gatus", "glance", "miniflux", "node-exporter", "oauth2-proxy", "podman", "postgres", "restic",
		"traefik", "victoria-logs", "victoria-metrics", "vmagent", "vmalert",
	)
	maps.Copy(results, cache.Obtain(ctx, shipped, display.Report))
	supplies.Bin = map[string]string{}
	for program, result := range results {
		if result.Err != nil {
			return result.Err
		}
		supplies.Bin[program.Pin] = result.Bin
	}
	return nil
}

func pins(names ...string) []plan.Program {
	var wanted []plan.Program
	for _, name := range names {
		wanted = append(wanted, plan.Program{Pin: name})
	}
	return wanted
}
