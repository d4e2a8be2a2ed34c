package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/tree/checkout"
)

func newRender() *cobra.Command {
	var options ops.RenderOptions
	var onlyCheck bool
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Write the Flux repository for a cluster",
		Long: "Write flux/, infra/, nodes/, config/ and hosts/ from croft.yaml, " +
			"making any generated secret that is new.\n" +
			"It changes everything or nothing, and never a file that croft did not write.\n" +
			"It first runs croft check on the result, and writes nothing if that finds an error.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if onlyCheck {
				return runRenderCheck(cmd)
			}
			return runRender(cmd, options)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&onlyCheck, "check", false, "write nothing, and exit 1 if the tree is stale; needs no key")
	flags.BoolVar(&options.SkipCheck, "no-check", false, "write the tree without running croft check on it")
	flags.BoolVar(&options.Force, "force", false, "overwrite hand edits to generated files")
	flags.StringArrayVar(&options.LeaveData, "leave-data", nil, leaveDataUsage)
	flags.StringArrayVar(&options.NewLocales, "new-locale", nil,
		"accept a new database.locale for `APP`, whose database you have converted")
	flags.BoolVar(&options.ForgetAuthorities, "forget-authorities", false,
		"stop trusting former certificate authorities, once the new one has issued")
	addNewSecretFlag(cmd, &options.RenewSecrets)
	cmd.MarkFlagsMutuallyExclusive("check", "new-secret")
	cmd.MarkFlagsMutuallyExclusive("check", "new-locale")
	cmd.MarkFlagsMutuallyExclusive("check", "forget-authorities")
	cmd.MarkFlagsMutuallyExclusive("check", "force")
	cmd.MarkFlagsMutuallyExclusive("check", "leave-data")
	return cmd
}

func runRender(cmd *cobra.Command, options ops.RenderOptions) error {
	collectLessOften(cmd, 800)
	result, err := projectOf(cmd).Render(cmd.Context(), options, findingsPrinter(cmd))
	if err == nil {
		printRendered(cmd, result)
	}
	return err
}

func printRendered(cmd *cobra.Command, result ops.RenderResult) {
	out, stderr, croft := cmd.OutOrStdout(), cmd.ErrOrStderr(), croftOf(cmd)
	if result.NewCA {
		fmt.Fprintf(stderr, "The domain has changed, so the private CA is new. "+
			"Trust this one: %s secrets get ca/certificate --cluster\n", croft)
	}
	if result.WiderCA {
		fmt.Fprintf(stderr, "The private CA now covers another domain too. Devices go on trusting the hosts that they "+
			"did; for the new one, replace their copy with: %s secrets get ca/certificate --cluster\n", croft)
	}
	if result.Added+result.Changed+result.Removed == 0 {
		fmt.Fprintln(out, "The tree is up to date.")
	} else {
		fmt.Fprintf(out, "Files: %d added, %d changed, %d removed.\n", result.Added, result.Changed, result.Removed)
	}
	if result.NeedsSync {
		fmt.Fprintf(out, "Before you push, run: %s secrets sync\n", croft)
	}
	printChangedHosts(out, result.Hosts)
	if len(result.Records) > 0 {
		fmt.Fprintln(out)
		printRecords(out, result.Records)
	}
	if names := result.UnneededRecords; len(names) > 0 {
		fmt.Fprintf(out, "\nYour DNS no longer needs a record for: %s\n", strings.Join(names, ", "))
	}
	if result.TwoAuthorities {
		fmt.Fprintf(out, "\nEach public host is proved over port 80, so make its record before you push. "+
			"Without certificates.dns,\nthe internal hosts have the private CA. "+
			"Have your devices trust: %s secrets get ca/certificate --cluster\n", croft)
	}
}

var changeVerbs = map[checkout.Kind]string{
	checkout.Added:   "added",
	checkout.Changed: "changed",
	checkout.Removed: "removed",
}

func runRenderCheck(cmd *cobra.Command) error {
	out := cmd.OutOrStdout()
	comparison, err := projectOf(cmd).Compare()
	if err != nil {
		return err
	}
	if !comparison.Stale() {
		fmt.Fprintln(out, "The tree is up to date.")
		return nil
	}
	for _, change := range comparison.Changes {
		verb := "to be " + changeVerbs[change.Kind]
		if change.Edited {
			verb = "edited by hand"
		}
		fmt.Fprintf(out, "%s: %s\n", change.Path, verb)
	}
	return ops.UnhealthyError("the tree is stale; run " + croftOf(cmd) + " render, and commit the result")
}

func printChangedHosts(w io.Writer, hosts ops.ChangedHosts) {
	if len(hosts.Nodes) == 0 {
		return
	}
	fmt.Fprintf(w, "\nCopy %s/NODE to each of these nodes, and run its install.sh as root, on the server first: %s\n",
		hosts.Folder, strings.Join(hosts.Nodes, ", "))
	if hosts.LackValues {
		fmt.Fprintln(w, "Before that, render with the key, which writes their private values.")
	}
	if hosts.BeforePush {
		fmt.Fprintln(w, "Do so before you push, since a program does not start with a port that it may not bind.")
	}
	if entrance := hosts.Entrance; entrance != nil {
		advice := "Any firewall in front of %s has to pass these ports: %s\n"
		if entrance.BehindNAT {
			advice = "Your router has to forward these ports to %s: %s\n"
		}
		fmt.Fprintf(w, advice, entrance.Node, strings.Join(entrance.Ports, ", "))
	}
	if ports := hosts.ClosedPorts; len(ports) > 0 {
		fmt.Fprintf(w, "Once you have pushed, your router or firewall can close: %s\n", strings.Join(ports, ", "))
	}
}

func printRecords(w io.Writer, records []ops.DNSRecord) {
	fmt.Fprintln(w, "Your DNS needs these records:")
	var rows [][]string
	for _, record := range records {
		rows = append(rows, []string{record.Name, record.Address})
	}
	printRows(w, "  ", rows)
}
