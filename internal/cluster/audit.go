package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/plan"
)

const auditTimeout = 20 * time.Second

// audit runs the audit of each component that has one and is ready, and adds what they find to the status.
func (c *Client) audit(ctx context.Context, p *plan.Plan, status *Status) {
	for _, unit := range p.Units {
		isReady := func(line health.Component) bool { return line.Name == unit.Name && line.State == health.Ready }
		if unit.Audit == nil || !slices.ContainsFunc(status.Components, isReady) {
			continue
		}
		findings, err := c.runAudit(ctx, unit)
		if err != nil {
			status.Problems = append(status.Problems, fmt.Sprintf("%s could not be examined: %v", unit.Name, err))
		}
		status.Components.Fail(findings)
	}
}

// runAudit runs it in the database server's pod, since no other component has one.
func (c *Client) runAudit(ctx context.Context, unit plan.Unit) ([]health.Finding, error) {
	ctx, cancel := context.WithTimeout(ctx, auditTimeout)
	defer cancel()
	pods, err := kubeapi.List[corev1.Pod](ctx, c.api, kubeapi.Pods(unit.Namespace)+"?labelSelector="+primaryLabel)
	if err != nil || len(pods) == 0 {
		return nil, err
	}
	var output strings.Builder
	if err := c.api.Exec(ctx, &pods[0], strings.NewReader(unit.Audit.Stdin), &output, unit.Audit.Command); err != nil {
		return nil, err
	}
	return health.ParseFindings(output.String())
}
