package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/croft/croft/internal/health"
)

// Options says how to bootstrap.
type Options struct {
	// Flux is the command that runs the pinned flux.
	Flux []string
	// ClusterKey opens the tree's Secrets, and Entry is the Kustomization that applies the tree.
	ClusterKey string
	Entry      []byte
	// Timeout bounds the rollout, and Patience how long a failure may last while nothing else becomes ready.
	Timeout, Patience time.Duration
	Progress          io.Writer
}

// A NotReadyError lists what stands between a cluster and a ready platform.
type NotReadyError struct {
	Summary string
	Causes  []string
}

func (e *NotReadyError) Error() string {
	return e.Summary + ":\n  " + strings.Join(e.Causes, "\n  ")
}

// Bootstrap checks what it can, installs Flux, seeds the keys, and follows the rollout until the platform is ready.
// problems holds what the caller's own checks found; with any problem, nothing is changed.
func (c *Client) Bootstrap(ctx context.Context, p Platform, options Options, problems []string) (Status, error) {
	if err := c.checkOwner(ctx, p, false); err != nil {
		return Status{}, err
	}
	s, err := c.snapshot(ctx)
	if err != nil {
		return Status{}, err
	}
	problems = slices.Concat(problems, s.nodeProblems(p), unsetSeeds(p.Plan, p.Values))
	head, git, gitProblems := checkRepository(ctx, p.Repository)
	if problems = append(problems, gitProblems...); len(problems) > 0 {
		return Status{}, &NotReadyError{"nothing was changed; put these right, and run bootstrap again", problems}
	}
	fmt.Fprintf(options.Progress, "The nodes are ready, and commit %.7s is pushed. Installing Flux on %s.\n",
		head, c.Context)
	if git.unverified != "" {
		fmt.Fprintf(options.Progress, "The cluster will trust the git server's host key %s, "+
			"which is not in your known_hosts.\n", git.unverified)
	}
	held, err := c.heldKeys(ctx)
	if err != nil {
		return Status{}, err
	}
	objects := slices.Concat(seeds(p, held.secret(options.ClusterKey), git), s.infisical.Retries(time.Now()))
	if err := c.install(ctx, options, objects); err != nil {
		return Status{}, err
	}
	status, err := c.follow(ctx, p, head, options)
	if err != nil {
		return status, err
	}
	keys, err := c.syncKeys(ctx, p, options.ClusterKey, status)
	switch {
	case err != nil:
		return status, err
	case keys.Dropped:
		fmt.Fprintln(options.Progress, "The cluster's former key is dropped.")
	case keys.Waiting != "":
		fmt.Fprintf(options.Progress, "The cluster keeps its former key too, because %s.\n", keys.Waiting)
	}
	return status, c.addURLs(ctx, p, status.Components)
}

func checkRepository(ctx context.Context, r Repository) (head string, git remote, problems []string) {
	head, err := r.head(ctx)
	if err != nil {
		problems = append(problems, err.Error())
	}
	switch git, err = r.visit(ctx); {
	case err != nil:
		problems = append(problems, fmt.Sprintf("%s cannot be read: %v", r.URL, err))
	case git.commit == "":
		problems = append(problems, fmt.Sprintf("%s has no branch %s; push it", r.URL, r.Branch))
	case head != "" && git.commit != head:
		problems = append(problems, fmt.Sprintf("%s is at %.7s on the server, and this checkout at %.7s; push, or pull",
			r.Branch, git.commit, head))
	}
	return head, git, problems
}

// follow reports each component as it becomes ready, and provisions the identity provider as soon as that runs.
func (c *Client) follow(ctx context.Context, p Platform, head string, options Options) (status Status, err error) {
	began := time.Now()
	progressed, ready, reported := began, map[string]bool{}, map[string]bool{}
	say := func(format string, args ...any) {
		fmt.Fprintf(options.Progress, "%6s  %s\n", time.Since(began).Round(time.Second), fmt.Sprintf(format, args...))
	}
	var fetched string
	provisioned := p.Provider() == nil
	troubled := began
	isReady := func(ctx context.Context) (bool, error) {
		s, err := c.snapshot(ctx)
		if err != nil {
			// A small server may stop answering for a moment under the load of a first start.
			status.causes = []string{err.Error()}
		} else {
			status = s.explain(p)
		}
		if status.Commit != head && status.Commit != fetched {
			// Someone may have pushed a fix meanwhile.
			if git, err := p.Repository.visit(ctx); err == nil {
				head = git.commit
			}
		}
		fetched = status.Commit
		if pod := s.providerPod(p); !provisioned && pod != nil && status.Commit == head && err == nil {
			err = c.provision(ctx, p, pod, func(change string) { say("%s", change) })
			if _, final := errors.AsType[*NotReadyError](err); final {
				return false, err
			}
			provisioned = err == nil
			if provisioned {
				return false, nil
			}
			// The pod may be about to give way to one with a new key.
			status.causes = []string{err.Error()}
		}
		rolledOut := status.Commit == head && status.applied && status.Healthy()
		if rolledOut && provisioned && err == nil {
			return true, nil
		}
		for _, component := range status.Components {
			if component.State == health.Ready && status.Commit == head && !ready[component.Name] {
				ready[component.Name], progressed = true, time.Now()
				say("%s is ready (%d of %d)", component.Name, len(ready), len(status.Components))
			}
		}
		if len(status.causes) == 0 {
			troubled = time.Now()
		}
		stuck := min(time.Since(troubled), time.Since(progressed))
		for _, cause := range status.causes {
			// Most first attempts that fail are followed by one that works.
			if stuck > options.Patience/4 && !reported[cause] {
				reported[cause] = true
				say("%s", cause)
			}
		}
		if stuck > options.Patience || time.Since(began) > options.Timeout {
			return false, status.notReady(head)
		}
		return false, nil
	}
	err = wait.PollUntilContextCancel(ctx, time.Second, false, isReady)
	return status, err
}

// notReady says why bootstrap has stopped waiting, and whether the platform can still become ready by itself.
func (s Status) notReady(head string) *NotReadyError {
	summary := "the platform is not ready; Flux goes on trying, and bootstrap can be run again"
	if s.halted {
		summary = "the platform is not ready, and Flux has stopped trying a part of it; " +
			"put that right, and run bootstrap again"
	}
	return &NotReadyError{summary, s.firstCauses(head)}
}

// firstCauses says why the platform is not ready, leaving out all that merely waits.
func (s Status) firstCauses(head string) []string {
	if len(s.causes) > 0 {
		return s.causes
	}
	if s.Commit != head {
		return []string{fmt.Sprintf("Flux has not fetched commit %.7s", head)}
	}
	var causes []string
	for _, c := range s.Components {
		if c.State != health.Ready && !strings.HasPrefix(c.Reason, "waiting for") {
			causes = append(causes, c.Name+": "+c.Reason)
		}
	}
	if len(causes) == 0 {
		return []string{"Flux is still applying the tree"}
	}
	return causes
}
