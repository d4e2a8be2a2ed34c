package ops

import (
	"context"
	"fmt"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

// checkEntrances fails if the ingresses could not listen on the node's addresses.
func checkEntrances(ctx context.Context, state local.State, disclosed *spec.Spec) error {
	planned, err := platform.Server(disclosed).Plan(plan.Local)
	if err != nil {
		return err
	}
	if err := state.CheckEntrances(ctx, planned); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	return nil
}
