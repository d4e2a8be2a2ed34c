package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/programs"
)

const directoryFlag = "directory"

func addDirectoryFlag(root *cobra.Command) {
	root.PersistentFlags().StringP(directoryFlag, "C", ".", "work on the platform in `DIR`")
}

// projectOf returns the project that a command works on.
func projectOf(cmd *cobra.Command) ops.Project { return projectWithin(cmd, "") }

// projectWithin returns the project in a folder that is named from the command's own, or by an absolute path.
func projectWithin(cmd *cobra.Command, folder string) ops.Project {
	dir := cmd.Flag(directoryFlag).Value.String()
	switch {
	case filepath.IsAbs(folder):
		dir = folder
	case folder != "":
		dir = filepath.Join(dir, folder)
	}
	croft := "croft"
	if dir != "." {
		croft += " -C " + shellWord(dir)
	}
	return ops.Project{Dir: dir, Croft: croft, Frontend: frontendOf(cmd)}.AsInvoked()
}

// croftOf spells the croft command so that it works on the same project when pasted.
func croftOf(cmd *cobra.Command) string { return projectOf(cmd).Croft }

func frontendOf(cmd *cobra.Command) ops.Frontend {
	stderr := cmd.ErrOrStderr()
	return ops.Frontend{
		Progress:   stderr,
		Warn:       func(message string) { fmt.Fprintln(stderr, "warning:", message) },
		Confirm:    func(action string) error { return confirm(cmd, action) },
		Ask:        func(question string) (bool, error) { return ask(cmd, question) },
		NewDisplay: func() *programs.Display { return programs.NewDisplay(stderr, canRedraw(stderr)) },
	}
}
