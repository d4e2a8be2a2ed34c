package cli

import (
	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
)

// addTargetFlags gives --local and --cluster to a command and to those that it holds.
func addTargetFlags(cmd *cobra.Command, selection *ops.Selection) {
	cmd.PersistentFlags().BoolVar(&selection.Local, "local", false, "work on the platform that croft up runs")
	cmd.PersistentFlags().BoolVar(&selection.Cluster, "cluster", false, "work on the cluster's platform")
	cmd.MarkFlagsMutuallyExclusive("local", "cluster")
}

func addKubeFlags(cmd *cobra.Command, kube *ops.Kube) {
	flags := cmd.Flags()
	flags.StringVar(&kube.Config, "kubeconfig", "", "use this `FILE` instead of KUBECONFIG or ~/.kube/config")
	flags.StringVar(&kube.Context, "context", "", "use the kubeconfig's context `NAME` instead of the current one")
}
