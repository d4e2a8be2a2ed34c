package cli

import (
	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
)

// addTargetFlags gives --local, --server and --cluster to a command and to those that it holds.
func addTargetFlags(cmd *cobra.Command, selection *ops.Selection) {
	cmd.PersistentFlags().BoolVar(&selection.Local, "local", false, "work on the platform that croft up runs")
	addServerFlag(cmd, &selection.Server)
	cmd.PersistentFlags().BoolVar(&selection.Cluster, "cluster", false, "work on the cluster's platform")
	cmd.MarkFlagsMutuallyExclusive("local", "cluster")
	cmd.MarkFlagsMutuallyExclusive("local", "server")
	cmd.MarkFlagsMutuallyExclusive("server", "cluster")
}

func addServerFlag(cmd *cobra.Command, server *bool) {
	cmd.PersistentFlags().BoolVar(server, "server", false, "work on the platform that croft serve runs on this machine")
}

func addKubeFlags(cmd *cobra.Command, kube *ops.Kube) {
	flags := cmd.Flags()
	flags.StringVar(&kube.Config, "kubeconfig", "", "use this `FILE` instead of KUBECONFIG or ~/.kube/config")
	flags.StringVar(&kube.Context, "context", "", "use the kubeconfig's context `NAME` instead of the current one")
}
