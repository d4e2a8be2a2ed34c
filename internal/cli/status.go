package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/supervisor"
)

func newStatus(p *project) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what runs, and for what does not, why",
		Long:  "Probe each component and show its state. Exit 1 if the platform is down, or something is starting or has failed.",
		Args:  takes(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return runStatus(cmd, p, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	addLocalFlag(cmd)
	return cmd
}

// statusReport is the output of status --json. Fields may be added to a version, but never changed or removed.
type statusReport struct {
	Version int    `json:"version"`
	CA      string `json:"ca"`
	Folder  string `json:"folder"`
	local.Status
}

func runStatus(cmd *cobra.Command, p *project, asJSON bool) error {
	out := cmd.OutOrStdout()
	state, err := p.state()
	if err != nil {
		return err
	}
	var verdict error
	status, err := state.Status(cmd.Context())
	switch {
	case errors.Is(err, local.ErrNotRunning):
		verdict = unhealthy("the platform is not running; start it with croft up")
	case errors.Is(err, local.ErrStopping):
		verdict = unhealthy(err.Error())
	case err != nil:
		return err
	case !status.Healthy():
		verdict = unhealthy("not everything is ready; croft logs NAME says more")
	}

	if asJSON {
		if status.Components == nil {
			status.Components = []local.Component{}
		}
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return errors.Join(encoder.Encode(statusReport{Version: 1, CA: state.CA(), Folder: state.Dir, Status: status}), verdict)
	}
	if len(status.Components) > 0 {
		printComponents(out, "", status.Components)
		fmt.Fprintf(out, "\nState is kept in %s.\n", state.Dir)
	}
	if status.DroppedLines > 0 {
		fmt.Fprintf(out, "%d log lines were dropped because they came faster than they could be stored.\n", status.DroppedLines)
	}
	return verdict
}

var stateColours = map[supervisor.State]string{
	supervisor.Ready: green, supervisor.Starting: yellow, supervisor.Failed: red,
	local.Unavailable: yellow, local.ClusterOnly: faint,
}

func printComponents(w io.Writer, indent string, components []local.Component) {
	colours := paletteFor(w)
	var rows [][]string
	for _, c := range components {
		var pid string
		if c.PID != 0 {
			pid = "pid " + strconv.Itoa(c.PID)
		}
		detail := c.URL
		if c.State != supervisor.Ready {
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
