package cli

import (
	"io"
	"log"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// ownsProcess reports whether a command is the program itself, and not one call of [Main] among others.
func ownsProcess(cmd *cobra.Command) bool { return cmd.ErrOrStderr() == io.Writer(os.Stderr) }

// collectLessOften saves time in a command that parses much YAML, keeps little of it, and soon ends.
func collectLessOften(cmd *cobra.Command, percent int) {
	if ownsProcess(cmd) {
		debug.SetGCPercent(percent)
	}
}

// prepareForBuilds also hides the notices that kustomize prints about deprecated fields, for every build and with no
// file's name. The command's own stream is not affected.
func prepareForBuilds(cmd *cobra.Command) {
	collectLessOften(cmd, 400)
	if !ownsProcess(cmd) {
		return
	}
	log.SetOutput(io.Discard)
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		os.Stderr = null
	}
}
