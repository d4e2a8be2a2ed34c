// Package cli is croft's command line. Each command has a file, in which flags become a call to package ops and its
// result becomes output. Results go to standard output; progress and errors go to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/spec"
)

// The exit codes.
const (
	exitOK        = 0
	exitUnhealthy = 1
	exitCannotRun = 2
)

// errUnhealthy gives exit code 1 to a command whose output has said what is wrong.
const errUnhealthy = ops.UnhealthyError("")

// Streams are a command's standard input, output and error. Every field must be set. Prompts and colours appear only
// on a stream that is the [*os.File] of a terminal.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Main runs a command, given without the program's name, and returns its exit code. Cancelling ctx interrupts it.
//
// It may be called repeatedly and in parallel. These things still belong to the whole process:
//   - The environment and the current folder, which it reads.
//   - SIGPIPE, which does not end the process during a restore.
//   - The executable. exec replaces the process, and up runs the executable again for its daemon and its helpers.
func Main(ctx context.Context, args []string, streams Streams) int {
	brokenPipes := make(chan os.Signal, 1)
	defer signal.Stop(brokenPipes)
	surviveBrokenPipes := func() { signal.Notify(brokenPipes, syscall.SIGPIPE) }

	root := newRoot(surviveBrokenPipes)
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read the process's own
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	return reportError(ctx, streams.Err, cmd.CommandPath(), err)
}

// reportError prints why a command failed, and returns its exit code.
func reportError(ctx context.Context, stderr io.Writer, command string, err error) int {
	if problems, ok := errors.AsType[spec.Problems](err); ok {
		// Each line starts with its place, where an editor can follow it.
		fmt.Fprintln(stderr, problems.Error())
		return exitCannotRun
	}
	if code, ok := errors.AsType[ops.ExitError](err); ok {
		return int(code)
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err.Error() != "" {
		fmt.Fprintln(stderr, "croft:", err)
	}
	if _, ok := errors.AsType[ops.UsageError](err); ok {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", command)
	}
	if _, ok := errors.AsType[ops.UnhealthyError](err); ok {
		return exitUnhealthy
	}
	return exitCannotRun
}

func newRoot(surviveBrokenPipes func()) *cobra.Command {
	root := &cobra.Command{
		Use:   "croft",
		Short: "Turn one file into a self-hosted platform",
		Long: "croft turns one file, croft.yaml, into a self-hosted platform: " +
			"two ingresses, single sign-on, monitoring,\n" +
			"a status page, a home page, a file manager and a shared PostgreSQL. Start with: croft up",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addDirectoryFlag(root)
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return ops.UsageError(err.Error()) })
	root.AddCommand(
		newInit(),
		newImport(),
		newAdd(),
		newRemove(),
		newUp(),
		newServe(),
		newRollback(surviveBrokenPipes),
		newDown(),
		newStatus(),
		newLogs(),
		newExec(),
		newRun(),
		newImages(),
		newRender(),
		newBootstrap(),
		newDiff(),
		newCheck(),
		newExplain(),
		newGraph(),
		newPin(),
		newOutdated(),
		newUpgrade(),
		newUsers(),
		newAlerts(),
		newBackup(surviveBrokenPipes),
		newData(),
		newSecrets(),
		newOperators(),
		newSchema(),
		newVersion(),
		newDaemon(),
		newSweep(),
		newDuty(),
		newService(),
		newSSH(),
		newEngine(),
		newMount(),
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
			return ops.UsageError(fmt.Sprintf("usage: %s %s", cmd.CommandPath(), strings.Join(names, "|")))
		},
	}
}

// takes accepts between least and most arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		// The extra argument is not repeated, since it may be a secret.
		if len(args) < least || len(args) > most {
			return ops.UsageError("usage: " + cmd.UseLine())
		}
		return nil
	}
}

// optional returns a command's one argument, or "" if it was left out.
func optional(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
