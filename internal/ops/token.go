package ops

import (
	"fmt"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/ops/repo"
)

// checkAgentToken fails unless a value is the token's first, its present one, or the one that the nodes were given.
func (s Secrets) checkAgentToken(value string) error {
	values, err := s.store.Load()
	if err != nil {
		return err
	}
	present := values[kube.AgentToken.Name]
	used := repo.UsedToken(s.project.Dir)
	isFirst := present == "" && used == ""
	if isFirst || value == present || value == used {
		return nil
	}
	return fmt.Errorf("cannot set %s: %s; croft's docs/hosts.md says how a new cluster gets another",
		kube.AgentToken.Name, kube.AgentToken.Fixed)
}
