package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/suggest"
)

// RunOptions says which job to run now.
type RunOptions struct {
	App, Job string
	// Output is called with each line that the job prints, which may hold control characters.
	Output func(line string) error
}

func (t localTarget) Run(ctx context.Context, options RunOptions) error {
	s, err := t.spec()
	if err != nil {
		return err
	}
	var duties []string
	for _, d := range dutiesOf(s) {
		duties = append(duties, d.Name)
	}
	namesServer := t.state.Server && options.App == local.DutyOwner
	isDuty := namesServer && slices.Contains(duties, options.Job)
	if _, isApp := s.Apps[options.App]; namesServer && !isApp && !isDuty {
		return fmt.Errorf("the server has no job of its own named %q%s", options.Job, suggest.Hint(options.Job, duties))
	}
	if err := options.checkNames(s); err != nil && !isDuty {
		return err
	}
	run, err := t.state.RunJob(ctx, options.App, options.Job, options.Output)
	return cmp.Or(t.withStartHint(err), options.verdict(run))
}

func (t clusterTarget) Run(ctx context.Context, options RunOptions) error {
	r, err := t.loadRepository()
	if err != nil {
		return err
	}
	if err := options.checkNames(r.spec); err != nil {
		return err
	}
	if !r.plan.Has(options.App) {
		return fmt.Errorf("%s does not run in a cluster, since it has no image", options.App)
	}
	d, err := r.connect(t.kube)
	if err != nil {
		return err
	}
	run, err := d.client.RunJob(ctx, d.platform, options.App, options.Job, options.Output, t.Frontend.Warn)
	return cmp.Or(err, options.verdict(run))
}

func (o RunOptions) checkNames(s *spec.Spec) error {
	var withJobs []string
	for _, name := range slices.Sorted(maps.Keys(s.Apps)) {
		if len(s.Apps[name].Jobs) > 0 {
			withJobs = append(withJobs, name)
		}
	}
	app, exists := s.Apps[o.App]
	jobs := slices.Sorted(maps.Keys(app.Jobs))
	switch {
	case withJobs == nil:
		return errors.New("no app in " + spec.FileName + " has jobs")
	case !exists:
		return fmt.Errorf("there is no app named %q%s", o.App, suggest.Hint(o.App, withJobs))
	case len(jobs) == 0:
		return fmt.Errorf("%s has no jobs; there are jobs in %s", o.App, prose.List(withJobs))
	case !slices.Contains(jobs, o.Job):
		return fmt.Errorf("%s has no job named %q%s", o.App, o.Job, suggest.Hint(o.Job, jobs))
	}
	return nil
}

// verdict is nil only for a run that has succeeded.
func (o RunOptions) verdict(run health.Run) error {
	name, reason := o.App+"."+o.Job, prose.OneLine(run.Reason)
	switch run.Result {
	case health.RunSucceeded:
		return nil
	case health.RunInterrupted:
		return UnhealthyError(name + " was interrupted: " + reason)
	default:
		return UnhealthyError(name + " has failed: " + reason)
	}
}
