package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/rules"
)

func newExplain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [RULE]",
		Short: "Say what a rule of check looks for, or list the rules",
		Args:  takes(0, 1),
		RunE:  runExplain,
	}
	for _, rule := range rules.All {
		cmd.ValidArgs = append(cmd.ValidArgs, cobra.CompletionWithDesc(rule.Name, rule.Summary))
	}
	return cmd
}

func runExplain(cmd *cobra.Command, args []string) error {
	out := cmd.OutOrStdout()
	if len(args) == 0 {
		var rows [][]string
		for _, rule := range rules.All {
			rows = append(rows, []string{rule.Name, rule.Summary})
		}
		printRows(out, "", rows)
		return nil
	}
	rule, err := check.Find(rules.All, args[0])
	if err != nil {
		return fmt.Errorf("%w; croft explain lists them", err)
	}
	fmt.Fprintf(out, "%s\n%s\n\n%s\n\nTo ignore a finding, put this on or above its line: # croft:ignore %s REASON\n",
		paletteFor(out).Paint(ansi.Bold, rule.Name), rule.Summary, rule.Doc, rule.Name)
	return nil
}
