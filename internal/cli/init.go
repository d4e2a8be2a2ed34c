package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/spec"
)

func newInit() *cobra.Command {
	var renewSecrets []string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a starter croft.yaml, keys and the secrets file",
		Long: "Write a commented starter croft.yaml and its schema, " +
			"the encrypted secrets file with its keys and a private CA,\n" +
			"a .gitignore, a .gitattributes, a CI workflow and a Renovate configuration. Whatever exists is kept.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runInit(cmd, renewSecrets) },
	}
	addNewSecretFlag(cmd, &renewSecrets)
	return cmd
}

func runInit(cmd *cobra.Command, renewSecrets []string) error {
	out := cmd.OutOrStdout()
	result, err := projectOf(cmd).Init(renewSecrets)
	for _, file := range result.Files {
		verb := "wrote"
		if file.Existed {
			verb = "kept"
		}
		fmt.Fprintln(out, verb, file.Path)
	}
	if result.KeyPath != "" {
		fmt.Fprintf(out, "\nYour new key is %s.\n", result.KeyPath)
		fmt.Fprintln(out, "Keep a copy somewhere safe: nothing else opens the cluster's secrets.")
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "\nEdit %s. Then %s up tries it here, and %[2]s render writes the cluster's tree.\n",
		spec.FileName, croftOf(cmd))
	return nil
}
