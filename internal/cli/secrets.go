package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
)

func newSecrets() *cobra.Command {
	selection := &ops.Selection{ForSecrets: true}
	cmd := newGroup("secrets", "List, show, set, rotate, merge and sync the platform's secrets")
	addTargetFlags(cmd, selection)
	cmd.AddCommand(
		newSecretsList(selection),
		newSecretsGet(selection),
		newSecretsSet(selection),
		newSecretsRotate(selection),
		newSecretsMerge(selection),
		newSecretsSync(selection),
	)
	return cmd
}

// addNewSecretFlag lets the user go on without a secret that was in use and is gone.
func addNewSecretFlag(cmd *cobra.Command, names *[]string) {
	cmd.Flags().StringArrayVar(names, "new-secret", nil,
		"give the lost secret `NAME` a new value, though what was encrypted with the old one no longer opens")
}

// withSecrets returns a command's RunE, which gives run the chosen target's secrets and the name of one, if any.
func withSecrets(
	selection *ops.Selection, run func(cmd *cobra.Command, secrets ops.Secrets, name string) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		target, err := projectOf(cmd).Target(*selection)
		if err != nil {
			return err
		}
		secrets, err := target.Secrets()
		if err != nil {
			return err
		}
		return run(cmd, secrets, optional(args))
	}
}

func newSecretsList(selection *ops.Selection) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the secrets, without their values",
		Args:  takes(0, 0),
		RunE:  withSecrets(selection, runSecretsList),
	}
}

func runSecretsList(cmd *cobra.Command, secrets ops.Secrets, _ string) error {
	list, err := secrets.List()
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "KIND", "STATE", "READ BY"}}
	for _, s := range list.Secrets {
		rows = append(rows, []string{s.Name, s.Kind, string(s.State), strings.Join(s.Readers, ", ")})
	}
	printRows(cmd.OutOrStdout(), "", rows)
	if list.UsesInfisical {
		fmt.Fprintf(cmd.ErrOrStderr(), "These are the states in %s. To compare Infisical's: %s secrets sync --check\n",
			ops.SecretsFile, croftOf(cmd))
	}
	return nil
}

func newSecretsGet(selection *ops.Selection) *cobra.Command {
	return &cobra.Command{
		Use:   "get NAME",
		Short: "Print a secret's value",
		Args:  takes(1, 1),
		RunE:  withSecrets(selection, runSecretsGet),
	}
}

func runSecretsGet(cmd *cobra.Command, secrets ops.Secrets, name string) error {
	value, err := secrets.Get(name)
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), strings.TrimSuffix(value, "\n"))
	return nil
}

func newSecretsSet(selection *ops.Selection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Set a secret from standard input or a prompt",
		Long:  "Set a secret from standard input or a prompt. A value of several lines is kept whole.",
		Args:  takes(1, 1),
		RunE:  withSecrets(selection, runSecretsSet),
	}
	addYesFlag(cmd, "do not ask before replacing a generated secret")
	return cmd
}

func runSecretsSet(cmd *cobra.Command, secrets ops.Secrets, name string) error {
	_, isTerminal := terminalOf(cmd.InOrStdin())
	nextStep, err := secrets.Set(name, isTerminal, func() (string, error) { return readSecret(cmd, name) })
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s is set. %s\n", name, nextStep)
	return nil
}
