package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

func runDryRun(cmd *cobra.Command, options ops.ServeOptions) error {
	preview, err := projectOf(cmd).DryRun(cmd.Context(), options)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if !preview.Running {
		fmt.Fprintln(out, "The server is not running.")
	}
	if rows := previewRows(preview); len(rows) > 0 {
		fmt.Fprintln(out, "This would:")
		printRows(out, "  ", rows)
	} else {
		fmt.Fprintln(out, "Nothing would start, restart, reload or stop.")
	}
	return nil
}

// printPreview says what a serve is about to do. That a stopped server starts goes without saying.
func printPreview(w io.Writer, preview ops.Preview) {
	if !preview.Running {
		preview.Changes = ops.Changes{}
	}
	if rows := previewRows(preview); len(rows) > 0 {
		fmt.Fprintln(w, "This will:")
		printRows(w, "  ", rows)
		fmt.Fprintln(w)
	}
}

func previewRows(preview ops.Preview) (rows [][]string) {
	for _, upgrade := range preview.Upgrades {
		for _, change := range upgrade.Images {
			rows = append(rows, []string{"upgrade", change.Workload + " " + describeImageChange(change)})
		}
		if upgrade.BacksUp {
			rows = append(rows, []string{"back up", upgrade.App + " first, which is stopped meanwhile"})
		} else if upgrade.HasData {
			rows = append(rows, []string{"not back up", upgrade.App})
		}
		if len(upgrade.Uncovered) > 0 {
			rows = append(rows, []string{"not back up", upgrade.App + "'s volumes " + prose.List(upgrade.Uncovered)})
		}
		if upgrade.Kept != nil {
			since := prose.Time(upgrade.Kept.Time.Local())
			rows = append(rows, []string{"keep", "the way back to " + upgrade.App + " as it last worked, on " + since})
		}
	}
	add := func(verb string, names []string) {
		if len(names) > 0 {
			rows = append(rows, []string{verb, strings.Join(names, ", ")})
		}
	}
	add("start", preview.Changes.Started)
	add("restart", preview.Changes.Restarted)
	add("reload", preview.Changes.Reloaded)
	add("schedule", preview.Changes.Scheduled)
	add("stop", preview.Changes.Stopped)
	return rows
}

func describeImageChange(change ops.ImageChange) string {
	return "from " + shortImage(change.From) + " to " + shortImage(change.To)
}

// shortImage cuts a digest to the twelve digits by which people tell images apart.
func shortImage(image string) string {
	name := imagename.Split(image)
	name.Digest = fmt.Sprintf("%.*s", len("sha256:")+12, name.Digest)
	return name.String()
}
