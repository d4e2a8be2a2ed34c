package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A command is one run of a program of the machine's.
type command struct {
	words []string
	input string
	// variables are added to the environment.
	variables []string
}

// A runner returns what a command prints. The text of its error is what the command has complained of.
type runner func(context.Context, command) (string, error)

// runProgram looks for the program among the system's own, whatever the user's PATH is.
func runProgram(ctx context.Context, c command) (string, error) {
	cmd := exec.CommandContext(ctx, "/usr/bin/env", c.words...)
	cmd.Env = slices.Concat(os.Environ(), []string{"PATH=" + systemPath, "LC_ALL=C"}, c.variables)
	var complaint bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = "/", strings.NewReader(c.input), &complaint
	output, err := cmd.Output()
	if err != nil {
		const mostLines = 8
		lines := strings.Split(strings.TrimSpace(complaint.String()), "\n")
		err = errors.New(cmp.Or(strings.Join(lines[max(0, len(lines)-mostLines):], "\n"), err.Error()))
	}
	return strings.TrimSpace(string(output)), err
}

func (m *Machine) output(ctx context.Context, words ...string) (string, error) {
	output, err := m.run(ctx, command{words: words})
	if err != nil {
		return output, fmt.Errorf("%s: %w", strings.Join(words, " "), err)
	}
	return output, nil
}

func (m *Machine) do(ctx context.Context, words ...string) error {
	_, err := m.output(ctx, words...)
	return err
}

func (m *Machine) succeeds(ctx context.Context, words ...string) bool {
	return m.do(ctx, words...) == nil
}

// Survey runs a script for bash that looks at the machine, and returns what it prints.
func (m *Machine) Survey(ctx context.Context, script string, variables []string) (string, error) {
	return m.run(ctx, command{words: []string{"bash", "-c", script}, variables: variables})
}

func (m *Machine) isActive(ctx context.Context, unit string) bool {
	return m.succeeds(ctx, "systemctl", "is-active", "--quiet", unit)
}

// enable has a unit start at every boot, and gives it a command such as "start" now.
func (m *Machine) enable(ctx context.Context, unit string, verb ...string) error {
	if err := m.do(ctx, "systemctl", "daemon-reload"); err != nil {
		return err
	}
	if err := m.do(ctx, "systemctl", "enable", "--quiet", "--no-reload", unit); err != nil {
		return err
	}
	if err := m.do(ctx, slices.Concat([]string{"systemctl"}, verb, []string{unit})...); err != nil {
		return fmt.Errorf("%w\nSee why with: sudo journalctl --unit %s", err, unit)
	}
	return nil
}

// removeUnit stops a unit and deletes its file, if there is one.
func (m *Machine) removeUnit(ctx context.Context, unit string) error {
	delete(m.record.Applied, unit)
	if !m.has(unitsFolder + "/" + unit) {
		return nil
	}
	if err := m.do(ctx, "systemctl", "disable", "--quiet", "--now", unit); err != nil {
		return err
	}
	return errors.Join(m.remove(unitsFolder+"/"+unit), m.do(ctx, "systemctl", "daemon-reload"))
}
