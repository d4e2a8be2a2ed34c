// Package e2e tests the built croft against the real programs. Everything it starts listens on loopback.
package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/croft/croft/e2e/testbed"
)

var (
	workspace testbed.Workspace
	// atExit undoes what tests share.
	atExit []func()
)

var (
	must       = testbed.Must
	contains   = testbed.Contains
	differs    = testbed.Differs
	eventually = testbed.Eventually
)

func TestMain(m *testing.M) {
	var err error
	workspace, err = testbed.NewWorkspace()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(workspace.Dir)
	m.Run()
	for _, undo := range atExit {
		undo()
	}
}
