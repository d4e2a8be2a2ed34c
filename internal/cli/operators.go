package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/report"
	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

func newOperators() *cobra.Command {
	cmd := newGroup("operators", "Choose whose keys open the cluster's secrets")
	// An SSH private key starts with dashes, and would be quoted as a bad flag.
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return ops.UsageError(ops.HidePrivateKey(err).Error())
	})
	cmd.AddCommand(
		&cobra.Command{
			Use:   "key",
			Short: "Print your recipient, after making your key if you have none",
			Long: "Print the public half of your age key, for an operator to add. If you have no key, make one.\n" +
				"It changes nothing in the repository.",
			Args: takes(0, 0),
			RunE: runOperatorsKey,
		},
		&cobra.Command{
			Use:   "list",
			Short: "List the operators' recipients; needs no key",
			Args:  takes(0, 0),
			RunE:  runOperatorsList,
		},
		&cobra.Command{
			Use:   "add RECIPIENT",
			Short: "Let the owner of an age key open the secrets",
			Long: "Encrypt the secrets file and the tree to one more operator, and list them in .sops.yaml.\n" +
				"They get their recipient from: croft operators key",
			Args: takes(1, 1),
			RunE: runOperatorsAdd,
		},
		&cobra.Command{
			Use:   "remove RECIPIENT",
			Short: "Shut an operator out of later commits, and list what to rotate",
			Long: "Take an operator away, replace the cluster's key, and give every SOPS file a new data key.\n" +
				"Run again, it finishes what a kill left undone, and lists what to rotate once more.",
			Args: takes(1, 1),
			RunE: runOperatorsRemove,
		},
		newOperatorsSync(),
		&cobra.Command{
			Use:   "repair",
			Short: "Take former keys off the files that a merge has brought",
			Long: "Take removed operators and the cluster's former keys off .sops.yaml and your own SOPS files.\n" +
				"croft render says when that is needed.",
			Args: takes(0, 0),
			RunE: runOperatorsRepair,
		},
	)
	return cmd
}

func newOperatorsSync() *cobra.Command {
	var kube ops.Kube
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Give the cluster its new key, and drop its former one once the push has applied",
		Long: "After a removal, give the running cluster its new key, before or after the push. It keeps the former\n" +
			"key too, until you run this again once it has applied the push. croft status says when.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runOperatorsSync(cmd, kube) },
	}
	addKubeFlags(cmd, &kube)
	return cmd
}

func runOperatorsKey(cmd *cobra.Command, _ []string) error {
	recipient, keyPath, err := projectOf(cmd).OwnRecipient()
	if err != nil {
		return err
	}
	stderr := cmd.ErrOrStderr()
	if keyPath != "" {
		fmt.Fprintf(stderr, "Your new key is %s. Keep a copy somewhere safe, and show it to nobody.\n", keyPath)
	}
	fmt.Fprintln(cmd.OutOrStdout(), recipient)
	fmt.Fprintln(stderr, "That is your recipient, which is no secret. An operator gives it to: croft operators add")
	return nil
}

func runOperatorsList(cmd *cobra.Command, _ []string) error {
	operators, err := projectOf(cmd).Operators()
	for _, operator := range operators {
		line := prose.Printable(operator.Recipient)
		if operator.IsUser {
			line += "  (you)"
		}
		fmt.Fprintln(cmd.OutOrStdout(), line)
	}
	return err
}

func findingsPrinter(cmd *cobra.Command) func(*check.Report) {
	stderr := cmd.ErrOrStderr()
	return func(checked *check.Report) { fmt.Fprint(stderr, report.Findings(checked, paintSeverity(stderr))) }
}

func runOperatorsAdd(cmd *cobra.Command, args []string) error {
	change, err := projectOf(cmd).AddOperator(cmd.Context(), args[0], findingsPrinter(cmd))
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if change.Repeated {
		fmt.Fprintln(out, "That is an operator already.")
	} else {
		fmt.Fprintln(out, "The operator is added.")
	}
	if printWritten(out, change) {
		fmt.Fprintln(out, "Commit and push, and their key opens the secrets once they pull.")
	}
	return nil
}

// printWritten reports whether anything was.
func printWritten(w io.Writer, change ops.OperatorChange) bool {
	written := change.Files
	if change.TreeFiles > 0 {
		written = append(written, "the tree")
	}
	if len(written) > 0 {
		fmt.Fprintf(w, "Wrote %s.\n", prose.Printable(prose.List(written)))
	}
	return len(written) > 0
}

func runOperatorsRemove(cmd *cobra.Command, args []string) error {
	change, exposure, err := projectOf(cmd).RemoveOperator(cmd.Context(), args[0], findingsPrinter(cmd))
	if err != nil {
		return err
	}
	out, croft := cmd.OutOrStdout(), croftOf(cmd)
	if change.Repeated {
		fmt.Fprintln(out, "That operator was removed already.")
	} else {
		fmt.Fprintln(out, "The operator is removed. The cluster's key and the data keys are new.")
	}
	printWritten(out, change)

	fmt.Fprintln(out, "\nFirst end their other access, with which they could take the new key from the cluster:")
	access := [][]string{
		{"git", "their account and keys at the git host"},
		{"kubeconfig", "take their devices off the mesh, since k3s cannot revoke a copy of its kubeconfig"},
		{"nodes", "their SSH keys"},
		{"sign-in", "their entry under users in croft.yaml"},
	}
	if exposure.UsesInfisical {
		access = append(access, []string{"Infisical", "their account there"})
	}
	printRows(out, "  ", access)
	if change.HasTree {
		fmt.Fprintf(out, "\nThen, if the cluster is running:\n"+
			"  1. Give it the new key: %s operators sync\n"+
			"  2. Commit and push. Each pod that reads a secret restarts once.\n"+
			"  3. When the push has applied, drop the former key: %[1]s operators sync\n", croft)
	}
	printExposure(out, croft, exposure)
	return nil
}

func printExposure(w io.Writer, croft string, exposure ops.Exposure) {
	fmt.Fprintln(w, "\nThey could read all of the following, and still can in old commits.")
	group := func(heading string, secrets []ops.ExposedSecret) {
		var rows [][]string
		for _, secret := range secrets {
			rows = append(rows, []string{prose.Printable(secret.Name), secret.Note})
		}
		if len(rows) > 0 {
			fmt.Fprintf(w, "\n%s:\n", heading)
			printRows(w, "  ", rows)
		}
	}
	group("Rotate each with "+croft+" secrets rotate NAME --cluster", exposure.Rotatable)
	group("Replace each at its source, and then run "+croft+" secrets set NAME --cluster", exposure.Supplied)
	var files []ops.ExposedSecret
	for _, path := range exposure.Files {
		files = append(files, ops.ExposedSecret{Name: path})
	}
	group("Replace the values in your own SOPS files", files)
	group("Nothing reads these now; revoke any that still work elsewhere", exposure.Unused)
	group("These follow the secret that they are derived from", exposure.Derived)
	group("These cannot be rotated", exposure.Fixed)
}

func runOperatorsSync(cmd *cobra.Command, kube ops.Kube) error {
	sync, err := projectOf(cmd).SyncClusterKey(cmd.Context(), kube)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if sync.Gave {
		fmt.Fprintln(out, "The cluster has been given its new key.")
	}
	switch {
	case sync.Dropped:
		fmt.Fprintln(out, "The push has applied, so the cluster's former key is dropped.")
	case sync.Waiting != "":
		fmt.Fprintf(out, "The cluster keeps its former key too, because %s.\n", prose.Printable(sync.Waiting))
		fmt.Fprintf(out, "Once the removal is pushed and has applied, drop that key with: %s operators sync\n",
			croftOf(cmd))
	case !sync.Gave:
		fmt.Fprintln(out, "The cluster has its key, and no former one.")
	}
	return nil
}

func runOperatorsRepair(cmd *cobra.Command, _ []string) error {
	files, err := projectOf(cmd).RepairOperators()
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if printWritten(out, ops.OperatorChange{Files: files}) {
		fmt.Fprintf(out, "Now run: %s render\n", croftOf(cmd))
	} else {
		fmt.Fprintln(out, "No former key is a recipient in .sops.yaml or in your own SOPS files.")
	}
	return nil
}
