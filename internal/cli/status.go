package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

type statusOptions struct {
	selection ops.Selection
	json      bool
}

func newStatus() *cobra.Command {
	var options statusOptions
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what runs, and for what does not, why",
		Long: "Show each component's state, and each job's last result and next run.\n" +
			"On this machine, also show the alerts that are firing, which do not change the exit code.\n" +
			"Exit 1 if the platform is down, something is starting or has failed, or a job has failed or is stuck.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runStatus(cmd, options) },
	}
	cmd.Flags().BoolVar(&options.json, "json", false, "print JSON")
	addTargetFlags(cmd, &options.selection)
	addKubeFlags(cmd, &options.selection.Kube)
	return cmd
}

func runStatus(cmd *cobra.Command, options statusOptions) error {
	target, err := projectOf(cmd).Target(options.selection)
	if err != nil {
		return err
	}
	status, err := target.Status(cmd.Context())
	if err != nil {
		return err
	}
	if options.json {
		err = printStatusJSON(cmd.OutOrStdout(), status)
	} else {
		printStatus(cmd.OutOrStdout(), status)
		printOwnerless(cmd.OutOrStdout(), croftOf(cmd), target.Kind(), status.Ownerless)
	}
	return cmp.Or(err, status.Verdict)
}

// statusJSON is the output of status --json. Fields may be added to a version, but never changed or removed.
type statusJSON struct {
	Version      int                 `json:"version"`
	CA           string              `json:"ca"`
	Folder       string              `json:"folder,omitempty"`
	PID          int                 `json:"pid,omitempty"`
	Commit       string              `json:"commit,omitempty"`
	Problems     []string            `json:"problems,omitempty"`
	Warnings     []string            `json:"warnings,omitempty"`
	Ownerless    []ops.OwnerlessData `json:"ownerless,omitempty"`
	Components   health.Components   `json:"components"`
	Jobs         health.Jobs         `json:"jobs,omitempty"`
	Alerts       []health.Alert      `json:"alerts,omitempty"`
	Backups      *ops.BackupStatus   `json:"backups,omitempty"`
	DroppedLines *uint64             `json:"droppedLogLines,omitempty"`
}

func printStatusJSON(w io.Writer, status ops.Status) error {
	document := statusJSON{
		Version:    1,
		Jobs:       status.Jobs,
		Alerts:     status.Alerts,
		Problems:   status.Problems,
		Warnings:   status.Warnings,
		Ownerless:  status.Ownerless,
		Components: append(health.Components{}, status.Components...), // never null
	}
	if local := status.Local; local != nil {
		document.CA = local.CA
		document.Folder = local.StateDir
		document.PID = local.PID
		document.Backups = local.Backups
		document.DroppedLines = &local.DroppedLines
	}
	if cluster := status.Cluster; cluster != nil {
		document.Commit = cluster.Commit
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

func printStatus(w io.Writer, status ops.Status) {
	printComponents(w, "", status.Components)
	printJobs(w, status.Jobs)
	printAlerts(w, status.Alerts)
	if local := status.Local; local != nil {
		printPublished(w, status.Components)
		printBackupStatus(w, local.Backups)
		if len(status.Components) > 0 {
			fmt.Fprintf(w, "\nState is kept in %s.\n", local.StateDir)
		}
		if local.DroppedLines > 0 {
			fmt.Fprintf(w, "%d log lines were dropped, because they came too fast or could not be written.\n",
				local.DroppedLines)
		}
	}
	if cluster := status.Cluster; cluster != nil {
		fmt.Fprintf(w, "\nThe cluster %s follows commit %.7s.\n", cluster.Context, cmp.Or(cluster.Commit, "(none)"))
	}
	for _, problem := range status.Problems {
		fmt.Fprintln(w, paletteFor(w).Paint(ansi.Red, "problem:"), prose.Printable(problem))
	}
	for _, warning := range status.Warnings {
		fmt.Fprintln(w, paletteFor(w).Paint(ansi.Yellow, "warning:"), prose.Printable(warning))
	}
}

var stateStyles = map[health.State]ansi.Style{
	health.Ready:       ansi.Green,
	health.Starting:    ansi.Yellow,
	health.Failed:      ansi.Red,
	health.Unavailable: ansi.Yellow,
	health.ClusterOnly: ansi.Faint,
	health.Stopped:     ansi.Faint,
}

func printComponents(w io.Writer, indent string, components health.Components) {
	colours := paletteFor(w)
	var rows [][]string
	for _, c := range components {
		var pid string
		if c.PID != 0 {
			pid = "pid " + strconv.Itoa(c.PID)
		}
		detail := strings.Join(append([]string{c.URL}, c.OtherURLs...), " ")
		if c.Note != "" {
			detail += " (" + c.Note + ")"
		}
		if c.State != health.Ready {
			detail = asCell(c.Reason)
		}
		if c.Restarts > 0 {
			detail = strings.TrimSpace(detail + " " + describeRestarts(c.Restarts))
		}
		rows = append(rows, []string{c.Name, colours.Paint(stateStyles[c.State], string(c.State)), pid, detail})
	}
	printRows(w, indent, rows)
}

func describeRestarts(count int) string {
	if count == 1 {
		return "(restarted once)"
	}
	return fmt.Sprintf("(restarted %d times)", count)
}
