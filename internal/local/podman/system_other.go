//go:build !linux

package podman

import (
	"errors"
	"io"
	"os"
	"os/exec"
)

// Check refuses these systems, so nothing here is reached.

func inUserNamespace(*exec.Cmd) {}

func socketPair() (a, b *os.File, err error) { return nil, nil, errors.ErrUnsupported }

func inOwnProcessesAndMounts(*exec.Cmd) {}

func withOpenTun(func() error) error { return errors.ErrUnsupported }

// Serve is the engine's main function, which needs Linux.
func Serve(io.Reader) error { return errors.ErrUnsupported }

// ExecWithMount needs Linux.
func ExecWithMount(_, _ string, _ []string) error { return errors.ErrUnsupported }
