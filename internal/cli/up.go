package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/spec"
)

func newUp() *cobra.Command {
	var options ops.UpOptions
	cmd := &cobra.Command{
		Use:   "up [APP]...",
		Short: "Run the platform on this machine",
		Long: "Obtain the platform's programs, start them on loopback, and say where to go once all are ready.\n" +
			"With no croft.yaml, run the starter. If the platform is running, restart only what has changed.\n" +
			"Given apps, run only those and the apps that they call.",
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Apps = args
			return projectOf(cmd).Up(cmd.Context(), options, upEvents(cmd))
		},
	}
	cmd.Flags().BoolVarP(&options.Detach, "detach", "d", false, "leave the platform running in the background")
	cmd.Flags().BoolVar(&options.Images, "images", false, "run the image of each app that has no local key")
	addNewSecretFlag(cmd, &options.RenewSecrets)
	addDataFlags(cmd, &options.LeaveData, &options.StartEmpty)
	return cmd
}

func addDataFlags(cmd *cobra.Command, leaveData, startEmpty *[]string) {
	cmd.Flags().StringArrayVar(leaveData, "leave-data", nil, leaveDataUsage)
	cmd.Flags().StringArrayVar(startEmpty, "start-empty", nil,
		"let `NAME` go on without the data that it has lost; postgres stands for every database")
}

// upEvents prints what up does.
func upEvents(cmd *cobra.Command) ops.UpEvents {
	stderr := cmd.ErrOrStderr()
	return ops.UpEvents{
		UsingStarter: func() {
			fmt.Fprintf(stderr, "There is no %s here, so this is the starter. croft init writes it for you to edit.\n",
				spec.FileName)
		},
		Planned: func(preview ops.Preview) { printPreview(cmd.OutOrStdout(), preview) },
		Waiting: reportSlowStart(stderr),
		Started: func(welcome ops.Welcome) {
			printWelcome(cmd.OutOrStdout(), croftOf(cmd), welcome)
			if welcome.Foreground {
				fmt.Fprintln(stderr, "\nPress Ctrl-C to stop.")
			}
		},
		Stopping: func() { fmt.Fprintln(stderr, "\nStopping.") },
	}
}

// reportSlowStart says what is being waited for, once that has taken long enough to wonder.
func reportSlowStart(w io.Writer) func(starting []string) {
	var next time.Time
	return func(starting []string) {
		switch now := time.Now(); {
		case next.IsZero():
			next = now.Add(8 * time.Second)
		case now.After(next):
			next = now.Add(30 * time.Second)
			fmt.Fprintln(w, "Still starting:", strings.Join(starting, ", "))
		}
	}
}
