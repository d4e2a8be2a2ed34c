package supervisor

import (
	"fmt"
	"os"

	"github.com/croft/croft/internal/local/cgroup"
)

// startProgram starts a process's own program. Where limits can hold, it does not run without them.
func (s *Supervisor) startProgram(p Process, out *os.File) (*child, error) {
	c, err := s.spawner.start(p, Step{Command: p.Command}, out)
	isLimited := s.cgroups != nil && p.Limits != cgroup.Limits{}
	if err != nil || !isLimited || c.pid == 0 {
		return c, err
	}
	if err := s.cgroups.Limit(p.Name, c.pid, p.Limits); err != nil {
		c.stop()
		return nil, fmt.Errorf("limit its resources: %w", err)
	}
	return c, nil
}
