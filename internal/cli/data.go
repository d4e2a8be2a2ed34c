package cli

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/tree/checkout"
)

const leaveDataUsage = "go ahead though the edit parts `NAME` from its data, which is kept"

func newData() *cobra.Command {
	selection := new(ops.Selection)
	cmd := newGroup("data", "List and delete data that has no owner, and accept a loss")
	addTargetFlags(cmd, selection)
	cmd.AddCommand(newDataList(selection), newDataDelete(selection), newDataForget(selection), newDataAccept(selection))
	for _, sub := range cmd.Commands() {
		addKubeFlags(sub, &selection.Kube)
	}
	return cmd
}

// withTarget returns a command's RunE, which gives run the chosen target.
func withTarget(
	selection *ops.Selection, run func(cmd *cobra.Command, target ops.Target, args []string) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		target, err := projectOf(cmd).Target(*selection)
		if err != nil {
			return err
		}
		return run(cmd, target, args)
	}
}

func newDataList(selection *ops.Selection) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "Show the databases and volumes that removed apps have left",
		Args:  takes(0, 0),
		RunE:  withTarget(selection, runDataList),
	}
}

func runDataList(cmd *cobra.Command, target ops.Target, _ []string) error {
	ownerless, err := target.Data().List(cmd.Context())
	if err != nil {
		return err
	}
	if len(ownerless) == 0 {
		fmt.Fprintln(cmd.OutOrStdout(), "All data has an owner.")
	}
	printOwnerless(cmd.OutOrStdout(), croftOf(cmd), target.Kind(), ownerless)
	return nil
}

// printOwnerless prints nothing if all data has an owner.
func printOwnerless(w io.Writer, croft string, target ops.TargetKind, ownerless []ops.OwnerlessData) {
	if len(ownerless) == 0 {
		return
	}
	fmt.Fprintf(w, "This data has no owner, and is kept until you run: %s data delete NAME %s\n", croft, target.Flag())
	var rows [][]string
	for _, data := range ownerless {
		rows = append(rows, []string{prose.OneLine(data.Name), data.Description})
	}
	printRows(w, "  ", rows)
}

func newDataDelete(selection *ops.Selection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete NAME",
		Short: "Delete the data that an app has left",
		Long: "Show what the app NAME has left without an owner, ask, and delete it: its database and role,\n" +
			"its volumes and, in a cluster, its namespace.\n" +
			"Data that has an owner, shared folders, snapshots and secrets are never deleted.",
		Args: takes(1, 1),
		RunE: withTarget(selection, runDataDelete),
	}
	addYesFlag(cmd, "do not ask")
	return cmd
}

func runDataDelete(cmd *cobra.Command, target ops.Target, args []string) error {
	out := cmd.OutOrStdout()
	printSection := func(heading string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(out, "%s\n  %s\n", heading, strings.Join(lines, "\n  "))
		}
	}
	outcome := "Deleted."
	err := target.Data().Delete(cmd.Context(), args[0], func(deletion ops.Deletion) {
		if len(deletion.Goes) == 0 {
			outcome = "There was nothing to delete, so it is only forgotten."
		}
		printSection("To be deleted on "+deletion.Place+":", deletion.Goes)
		printSection("To be forgotten, and left for you to delete:", deletion.Stays)
	})
	if err == nil {
		fmt.Fprintln(out, outcome+commitReminder(target))
	}
	return err
}

func commitReminder(target ops.Target) string {
	if target.Kind() != ops.Cluster {
		return ""
	}
	return " Commit " + checkout.RecordName + "."
}

func newDataForget(selection *ops.Selection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget NAME",
		Short: "Stop naming the data that an app has left, and delete nothing",
		Long:  "Take what NAME has left out of croft's record, as when you have deleted or renamed it yourself.",
		Args:  takes(1, 1),
		RunE:  withTarget(selection, runDataForget),
	}
	addYesFlag(cmd, "do not ask")
	return cmd
}

func runDataForget(cmd *cobra.Command, target ops.Target, args []string) error {
	err := target.Data().Forget(cmd.Context(), args[0])
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), "Forgotten."+commitReminder(target))
	}
	return err
}

func newDataAccept(selection *ops.Selection) *cobra.Command {
	return &cobra.Command{
		Use:   "accept NAME...",
		Short: "Go on with empty data in the place of what a component has lost",
		Long: "Accept a loss that croft status reports, instead of restoring it.\n" +
			"postgres stands for every database.\n" +
			"In a cluster, Flux makes a dropped database again within 30 minutes, or at once on:\n" +
			"flux reconcile kustomization NAME.database",
		Args: takes(1, math.MaxInt),
		RunE: withTarget(selection, runDataAccept),
	}
}

func runDataAccept(cmd *cobra.Command, target ops.Target, names []string) error {
	for _, name := range names {
		if err := target.Data().Accept(cmd.Context(), name); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s goes on without the data that it lost.\n", name)
	}
	return nil
}
