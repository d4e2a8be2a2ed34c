package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/spec"
)

// DutyCommand is the command with which a server's daemon runs croft for one of its own jobs. It has to call
// [Project.RunDuty].
const DutyCommand = local.DutyCommand

// A duty is one of a server's own jobs, and what carries it out.
type duty struct {
	local.Duty
	run func(context.Context, localTarget) error
}

// dutiesOf lists the jobs that a server has besides its apps'.
func dutiesOf(s *spec.Spec) []duty {
	return append([]duty{
		{local.Duty{Name: "upkeep", Schedule: "17 11 * * *", Timeout: time.Hour}, upkeep},
	}, backupDuties(s)...)
}

// upkeep renews what is about to expire.
func upkeep(ctx context.Context, t localTarget) error {
	_, err := t.resumeServer(ctx, t.state, true)
	return err
}

// RunDuty carries out one of the jobs of the server whose state is in a folder. The project's own folder is not used.
func (p Project) RunDuty(ctx context.Context, name, stateDir string) error {
	target := localTarget{Project: p, state: local.OpenState(stateDir)}
	s, _, err := servedSpec(target.state)
	if err != nil {
		return err
	}
	for _, d := range dutiesOf(s) {
		if d.Name == name {
			return d.run(ctx, target)
		}
	}
	return fmt.Errorf("the server has no job of its own named %q", name)
}
