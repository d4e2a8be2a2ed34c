//go:build full

package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/croft/croft/internal/health"
)

// lastResult demands that status shows a result, with its reason, for a job of the app board.
func (h household) lastResult(ctx context.Context, job string, result health.Result, reason string) error {
	// Its exit code says whether all is well, which here it need not be.
	output, _ := h.run(ctx, "", h.croft, "status", "--json")
	var status struct{ Jobs health.Jobs }
	if err := json.Unmarshal([]byte(output), &status); err != nil {
		return fmt.Errorf("read the status %q: %w", output, err)
	}
	for _, j := range status.Jobs {
		if j.Name == job && j.Last != nil {
			return errors.Join(differs(result, j.Last.Result), differs(reason, j.Last.Reason))
		}
	}
	return fmt.Errorf("%s has no result in %+v", job, status.Jobs)
}

func (h household) checkJobs(t *testing.T) {
	t.Helper()
	ctx := t.Context()
	served := func(file, want string) func(context.Context) error {
		return func(ctx context.Context) error {
			got, err := h.shell(ctx, "board", "wget -qO- http://shelf:8081/"+file)
			return errors.Join(err, differs(want, got))
		}
	}
	h.mustFail(t, "board.shelf", "touch /notices/graffiti", "Read-only file system")

	first := make(chan outcome, 1)
	go func() { first <- h.try(ctx, "run", "board", "post") }()
	eventually(t, "the first run", func(ctx context.Context) error {
		_, err := h.shell(ctx, "board", "test -d /notices/lock")
		return err
	})
	must(t, h.try(ctx, "run", "board", "post").shows(2, "board.post is running already"))
	// This one does not ask first, as one from the schedule would not.
	_, err := h.Kubectl(ctx, "create", "job", "second", "--namespace=board", "--from=cronjob/board-post")
	must(t, err)
	eventually(t, "the second run waiting for its turn", func(ctx context.Context) error {
		reasons, err := h.Kubectl(ctx, "get", "pods", "--namespace=board", "--selector=job-name=second",
			"--output=jsonpath={.items[*].status.conditions[*].reason}")
		return errors.Join(err, differs("Unschedulable", reasons))
	})
	h.mustShell(t, "board", "cd /notices; echo bins tonight >typed; mv typed draft")
	must(t, (<-first).shows(0, "bins tonight", "board.post has succeeded"))
	_, err = h.Kubectl(ctx, "wait", "--namespace=board", "--for=condition=Complete", "job/second",
		"--timeout="+patience.String())
	must(t, err)
	eventually(t, "what both runs wrote", served("posted", "bins tonight\nbins tonight"))

	h.mustShell(t, "board", ": >/notices/draft")
	must(t, h.try(ctx, "run", "board", "post").shows(1, "board.post has failed", "status 1"))
	must(t, h.lastResult(ctx, "post", health.RunFailed, "exited with status 1"))
	if o := h.try(ctx, "status"); o.code != 1 || !strings.Contains(o.output, "exited with status 1") {
		t.Errorf("after a failure, status exits %d and shows:\n%s", o.code, o.output)
	}
	h.mustShell(t, "board", "echo mended >/notices/draft")
	must(t, h.try(ctx, "run", "board", "post").shows(0))
	must(t, h.lastResult(ctx, "post", health.RunSucceeded, ""))

	eventually(t, "what the schedule's run wrote", served("tock", "tick"))
	eventually(t, "its result", func(ctx context.Context) error {
		return h.lastResult(ctx, "tick", health.RunSucceeded, "")
	})
}
