package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/spec"
)

type initOptions struct {
	renewSecrets []string
	server       bool
	answers      ops.ServerAnswers
}

func newInit() *cobra.Command {
	var options initOptions
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a starter croft.yaml, keys and the secrets file",
		Long: "Write a commented starter croft.yaml and its schema, " +
			"the encrypted secrets file with its keys and a private CA,\n" +
			"a .gitignore, a .gitattributes, a CI workflow and a Renovate configuration. Whatever exists is kept.\n" +
			"With --server, write a file for croft serve on this machine, and ask for what the flags leave out.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.server {
				return runInitServer(cmd, options)
			}
			return runInit(cmd, options)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.server, "server", false, "write a file for croft serve, and print its DNS records")
	flags.StringVar(&options.answers.Domain, "domain", "", "with --server, your `DOMAIN`")
	flags.StringVar(&options.answers.Address, "address", "", "with --server, this machine's `ADDRESS`")
	flags.StringVar(&options.answers.Email, "email", "", "with --server, the `EMAIL` address that you sign in with")
	flags.StringVar(&options.answers.Private, "private", "",
		"with --server, the `NETWORKS` that may reach the private hosts; unset, the LAN of a private address")
	addNewSecretFlag(cmd, &options.renewSecrets)
	return cmd
}

func runInit(cmd *cobra.Command, options initOptions) error {
	if options.answers != (ops.ServerAnswers{}) {
		return ops.UsageError("--domain, --address, --email and --private go with --server")
	}
	result, err := projectOf(cmd).Init(options.renewSecrets)
	printInit(cmd.OutOrStdout(), result, "the cluster's secrets")
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "\nEdit %s. Then %s up tries it here, and %[2]s render writes the cluster's tree.\n",
		spec.FileName, croftOf(cmd))
	return nil
}

func runInitServer(cmd *cobra.Command, options initOptions) error {
	out := cmd.OutOrStdout()
	result, err := projectOf(cmd).InitServer(options.answers, promptOf(cmd), options.renewSecrets)
	printInit(out, result.InitResult, "the server's secrets and backups")
	if err != nil {
		return err
	}
	fmt.Fprintln(out)
	printRecords(out, result.Records)
	if len(result.Private) > 0 {
		fmt.Fprintf(out, "\nThe private hosts, the home page among them, answer only %s; ingress.private says so.\n",
			strings.Join(result.Private, ", "))
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "\nRead %s. Then run: %s serve --install\n",
		spec.FileName, projectOf(cmd).SudoCroft())
	return nil
}

// printInit lists the files, and says that nothing but a new key opens something.
func printInit(out io.Writer, result ops.InitResult, whatKeyOpens string) {
	for _, file := range result.Files {
		verb := "wrote"
		if file.Existed {
			verb = "kept"
		}
		fmt.Fprintln(out, verb, file.Path)
	}
	if result.KeyPath != "" {
		fmt.Fprintf(out, "\nYour new key is %s.\n", result.KeyPath)
		fmt.Fprintf(out, "Keep a copy somewhere safe: nothing else opens %s.\n", whatKeyOpens)
	}
}

// promptOf returns nil away from a terminal.
func promptOf(cmd *cobra.Command) ops.Prompt {
	if _, isTerminal := terminalOf(cmd.InOrStdin()); !isTerminal {
		return nil
	}
	lines := bufio.NewReader(cmd.InOrStdin())
	return func(question, suggestion string) (string, error) {
		if suggestion != "" {
			question += " [" + suggestion + "]"
		}
		fmt.Fprint(cmd.ErrOrStderr(), question+": ")
		answer, err := interruptibly(cmd.Context(), func() (string, error) { return lines.ReadString('\n') })
		if errors.Is(err, io.EOF) {
			fmt.Fprintln(cmd.ErrOrStderr())
			return "", errors.New("nothing was written")
		}
		return cmp.Or(strings.TrimSpace(answer), suggestion), err
	}
}
