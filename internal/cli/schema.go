package cli

import (
	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/spec"
)

func newSchema() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of croft.yaml, for editors",
		Example: "  croft schema > " + spec.SchemaFileName,
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema, err := ops.Schema()
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(schema)
			return err
		},
	}
}
