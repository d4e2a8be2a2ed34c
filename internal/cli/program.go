package cli

import (
	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

// obtain returns a pinned program that a command runs itself.
func obtain(cmd *cobra.Command, pin string) (programs.Result, error) {
	cache, err := programs.DefaultDir()
	if err != nil {
		return programs.Result{}, err
	}
	display := programs.NewDisplay(cmd.ErrOrStderr(), isTerminal(cmd.ErrOrStderr()))
	defer display.Close()
	program := plan.Program{Pin: pin}
	result := programs.Cache{Dir: cache}.Obtain(cmd.Context(), []plan.Program{program}, display.Report)[program]
	return result, result.Err
}
