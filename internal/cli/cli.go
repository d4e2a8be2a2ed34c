// Package cli is croft's command line. Each command has a file, in which flags become one call and its result
// becomes output. Results go to standard output; progress and errors go to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/spec"
)

// The exit codes.
const (
	exitOK        = 0
	exitUnhealthy = 1
	exitCannotRun = 2
)

// An unhealthy is the error of a command that ran and found something wrong. It is empty if the output says it all.
type unhealthy string

func (u unhealthy) Error() string { return string(u) }

// A usageError is a mistake on the command line.
type usageError struct{ error }

// Main runs the command in os.Args and returns the exit code.
func Main() int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	// A second signal ends croft at once.
	context.AfterFunc(ctx, stop)

	cmd, err := newRoot().ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	stderr := cmd.ErrOrStderr()
	if problems, ok := errors.AsType[spec.Problems](err); ok {
		// Each line starts with its place, where an editor can follow it.
		fmt.Fprintln(stderr, problems.Error())
		return exitCannotRun
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err.Error() != "" {
		fmt.Fprintln(stderr, "croft:", err)
	}
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
	}
	if _, ok := errors.AsType[unhealthy](err); ok {
		return exitUnhealthy
	}
	return exitCannotRun
}

func newRoot() *cobra.Command {
	folder := new(project)
	root := &cobra.Command{
		Use:   "croft",
		Short: "Turn one file into a self-hosted platform",
		Long: "croft turns one file, croft.yaml, into a self-hosted platform: two ingresses, single sign-on, monitoring,\n" +
			"a status page, a home page, a file manager and a shared PostgreSQL. Start with: croft up",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVarP(&folder.dir, "directory", "C", ".", "work on the platform in `DIR`")
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })
	root.AddCommand(
		newInit(folder),
		newUp(folder),
		newDown(folder),
		newStatus(folder),
		newLogs(folder),
		newExec(folder),
		newRender(folder),
		newBootstrap(folder),
		newDiff(folder),
		newCheck(folder),
		newExplain(),
		newGraph(folder),
		newPin(folder),
		newUsers(folder),
		newBackup(folder),
		newSecrets(folder),
		newSchema(),
		newVersion(),
		newServe(),
		newSweep(),
	)
	return root
}

// newGroup returns a command that only holds others.
func newGroup(name, short string) *cobra.Command {
	return &cobra.Command{
		Use:   name,
		Short: short,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			var names []string
			for _, sub := range cmd.Commands() {
				names = append(names, sub.Name())
			}
			return usageError{fmt.Errorf("usage: %s %s", cmd.CommandPath(), strings.Join(names, "|"))}
		},
	}
}

// takes accepts between least and most arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		// The extra argument is not repeated, since it may be a secret.
		if len(args) < least || len(args) > most {
			return usageError{errors.New("usage: " + cmd.UseLine())}
		}
		return nil
	}
}
