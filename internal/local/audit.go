package local

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/supervisor"
)

const auditTimeout = 10 * time.Second

// audit runs the audit of each component that has one and is ready. It returns what they find, and which of them
// could not be run.
func (s State) audit(ctx context.Context, components health.Components) (findings []health.Finding, problems []string) {
	for _, c := range components {
		if c.State != health.Ready {
			continue
		}
		// A component that the daemon itself stands in for has no process.
		p, err := call[supervisor.Process](ctx, s, "process", c.Name)
		if err != nil || p.Audit == nil {
			continue
		}
		found, err := runAudit(ctx, p)
		if err != nil {
			problems = append(problems, fmt.Sprintf("%s could not be examined: %v", c.Name, err))
		}
		findings = append(findings, found...)
	}
	return findings, problems
}

// auditEdit marks the components for which the platform could not do what croft.yaml asks.
func (s State) auditEdit(ctx context.Context, components health.Components) {
	findings, _ := s.audit(ctx, components) // status reports an audit that cannot run
	components.Fail(slices.DeleteFunc(findings, func(f health.Finding) bool { return f.Transient }))
}

func runAudit(ctx context.Context, p supervisor.Process) ([]health.Finding, error) {
	ctx, cancel := context.WithTimeout(ctx, auditTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, p.Audit.Command[0], p.Audit.Command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = "/", p.Env, strings.NewReader(p.Audit.Stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s (%w)", strings.TrimSpace(stderr.String()), err)
	}
	return health.ParseFindings(string(output))
}
