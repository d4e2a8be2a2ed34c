package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/cluster"
	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/tree"
)

type statusOptions struct {
	target
	kube
	json bool
}

func newStatus(p *project) *cobra.Command {
	var options statusOptions
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what runs, and for what does not, why",
		Long:  "Show each component's state. Exit 1 if the platform is down, or something is starting or has failed.",
		Args:  takes(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return runStatus(cmd, p, options) },
	}
	cmd.Flags().BoolVar(&options.json, "json", false, "print JSON")
	options.target.addFlags(cmd)
	options.kube.addFlags(cmd)
	return cmd
}

// reportHead opens the output of status --json. Fields may be added to a version, but never changed or removed.
type reportHead struct {
	Version int    `json:"version"`
	CA      string `json:"ca"`
}

func printJSON(w io.Writer, report any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}

func runStatus(cmd *cobra.Command, p *project, options statusOptions) error {
	options.cluster = options.cluster || options.given()
	state, onCluster, err := options.choose(p, tree.Entry)
	if err != nil {
		return err
	}
	if onCluster {
		return clusterStatus(cmd, p, options)
	}
	out := cmd.OutOrStdout()
	var verdict error
	status, err := state.Status(cmd.Context())
	switch {
	case errors.Is(err, local.ErrNotRunning):
		verdict = unhealthy("the platform is not running; start it with " + p.croft() + " up")
	case errors.Is(err, local.ErrStopping):
		verdict = unhealthy(err.Error())
	case err != nil:
		return err
	case !status.Components.Healthy():
		verdict = unhealthy("not everything is ready; " + p.logsHint())
	case !status.Healthy():
		verdict = unhealthy("")
	}

	if options.json {
		if status.Components == nil {
			status.Components = health.Components{}
		}
		return errors.Join(printJSON(out, struct {
			reportHead
			Folder string `json:"folder"`
			local.Status
		}{reportHead{1, state.CA()}, state.Dir, status}), verdict)
	}
	if len(status.Components) > 0 {
		printComponents(out, "", status.Components)
		fmt.Fprintf(out, "\nState is kept in %s.\n", state.Dir)
	}
	if status.DroppedLines > 0 {
		fmt.Fprintf(out, "%d log lines were dropped, because they came too fast or could not be written.\n", status.DroppedLines)
	}
	printProblems(out, status.Problems)
	return verdict
}

func clusterStatus(cmd *cobra.Command, p *project, options statusOptions) error {
	out := cmd.OutOrStdout()
	deployment, err := p.deployment(options.kube)
	if err != nil {
		return err
	}
	status, err := deployment.client.Status(cmd.Context(), deployment.platform)
	if err != nil {
		return err
	}
	if problem := deployment.staleness(p); problem != "" {
		status.Problems = append(status.Problems, problem)
	}
	if provider := deployment.platform.Provider(); provider != nil && deployment.keyErr != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: without your key, the users and clients of %s are not compared\n", provider.Title)
	}
	for _, gap := range platform.Gaps(deployment.repository.Spec, deployment.platform.Plan.Graph) {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", gap)
	}
	if options.json {
		err = printJSON(out, struct {
			reportHead
			cluster.Status
		}{reportHead{Version: 1}, status})
	} else {
		printComponents(out, "", status.Components)
		fmt.Fprintf(out, "\nThe cluster %s follows commit %.7s.\n", deployment.client.Context, cmp.Or(status.Commit, "(none)"))
		printProblems(out, status.Problems)
	}
	if err != nil || status.Healthy() {
		return err
	}
	return unhealthy("")
}

func printProblems(w io.Writer, problems []string) {
	for _, problem := range problems {
		fmt.Fprintln(w, paletteFor(w).paint(red, "problem:"), printable(problem))
	}
}

var stateColours = map[health.State]string{
	health.Ready: green, health.Starting: yellow, health.Failed: red,
	health.Unavailable: yellow, health.ClusterOnly: faint,
}

func printComponents(w io.Writer, indent string, components health.Components) {
	colours := paletteFor(w)
	var rows [][]string
	for _, c := range components {
		var pid string
		if c.PID != 0 {
			pid = "pid " + strconv.Itoa(c.PID)
		}
		detail := c.URL
		if c.State != health.Ready {
			detail = printable(strings.Join(strings.Fields(c.Reason), " "))
		}
		rows = append(rows, []string{c.Name, colours.paint(stateColours[c.State], string(c.State)), pid, detail})
	}
	printRows(w, indent, rows)
}

// printable keeps a program's output from driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
