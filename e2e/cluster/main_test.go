//go:build full

// Package cluster tests the rendered repository on the lab's cluster. The tests share one, and run in turn.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/e2e/lab"
)

var (
	// started is the lab, once a test has asked for it.
	started *lab.Lab
	// operatorDir holds what outlives a lab: the checkout, its key, croft and the bucket.
	operatorDir string
)

func TestMain(m *testing.M) {
	code := m.Run()
	var err error
	if started != nil {
		err = started.Close()
	}
	if err := errors.Join(err, os.RemoveAll(operatorDir)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// builtCroft makes operatorDir, and returns the path of croft in it.
var builtCroft = sync.OnceValues(func() (croft string, err error) {
	if operatorDir, err = os.MkdirTemp("", "croft-operator-"); err != nil {
		return "", err
	}
	croft = filepath.Join(operatorDir, "croft")
	if _, err := lab.Output(exec.Command("go", "build", "-o", croft, "../../cmd/croft")); err != nil {
		return "", fmt.Errorf("build croft: %w", err)
	}
	return croft, nil
})

var deployed = sync.OnceValues(func() (p *platform, err error) {
	ctx := context.Background()
	if started, err = lab.Start(ctx, os.Stderr); err != nil {
		return nil, err
	}
	return deploy(ctx, started)
})

// shared returns the platform, converged. A test that changes it leaves it converged, or marks it altered.
func shared(t *testing.T) *platform {
	t.Helper()
	p, err := deployed()
	must(t, err)
	if p.altered {
		p.altered = false
		must(t, p.change(t.Context(), croftYAML))
		must(t, p.prepareNodes(t.Context()))
	}
	return p
}

// patience is how long a test waits for something that should happen. It is long because machines are busy.
const patience = 3 * time.Minute

func eventually(t *testing.T, what string, check func(context.Context) error) {
	t.Helper()
	if err := lab.Await(t.Context(), patience, check); err != nil {
		t.Fatalf("never seen: %s: %v", what, err)
	}
}

// differs returns an error that shows how got differs from want, or nil.
func differs[T any](want, got T) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return errors.New("(-want +got)\n" + diff)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
