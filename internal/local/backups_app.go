package local

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
)

// RunInApp runs a command as croft exec would.
func (b *Backups) RunInApp(
	ctx context.Context, c *plan.Component, workload string, stdin io.Reader, stdout io.Writer, command ...string,
) error {
	p, err := call[supervisor.Process](ctx, b.state, "process", c.WorkloadName(workload))
	if err != nil {
		return err
	}
	if p.Container != nil {
		if err := b.state.checkPlacesOf(ctx, p.Container); err != nil {
			return err
		}
		return b.runInContainer(ctx, podman.Command{Container: *p.Container, Words: command}, stdin, stdout)
	}
	path, err := b.account.findCommand(command[0], p.Path, p.Dir)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, path, command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout = p.Dir, slices.Concat(p.Env, []string{"PATH=" + p.Path}), stdout
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: b.account.credential}
	_, err = b.runCommand(cmd, nil, stdin)
	return err
}

// AwaitReady waits until nothing is starting any more. A service that is about to get its dump first gets empty volumes
// for those that are lost, as in a cluster.
func (b *Backups) AwaitReady(ctx context.Context, c *plan.Component, workload string) error {
	if err := b.replaceDumpedVolumes(ctx, c, workload); err != nil {
		return err
	}
	status, err := b.state.awaitStarted(ctx, func(Status) {})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(status.Components, func(row health.Component) bool {
		return row.Name == c.WorkloadName(workload)
	})
	switch {
	case i < 0:
		return fmt.Errorf("croft %s has not started it", b.state.Command())
	case status.Components[i].State != health.Ready:
		return errors.New(cmp.Or(status.Components[i].Reason, string(status.Components[i].State)))
	}
	return nil
}

// replaceDumpedVolumes makes c's lost volumes anew, if a workload's dump stands in for all that c has lost.
func (b *Backups) replaceDumpedVolumes(ctx context.Context, c *plan.Component, workload string) error {
	data, err := b.state.Data(ctx)
	lost := data.Named(c.Name)
	isNotInDump := func(part holdings.Part) bool {
		return part.BackedUp || part.Dump != holdings.DumpFlags(c, workload)
	}
	if err != nil || len(lost) == 0 || slices.ContainsFunc(lost, isNotInDump) {
		return err
	}
	return b.state.makeAnew(ctx, lost, false)
}

// runInContainer gives the engine pipes, since it takes only files.
func (b *Backups) runInContainer(ctx context.Context, command podman.Command, stdin io.Reader, stdout io.Writer) error {
	input, feed, inputErr := os.Pipe()
	printed, output, outputErr := os.Pipe()
	complained, complaints, complaintsErr := os.Pipe()
	var process *podman.Process
	err := errors.Join(inputErr, outputErr, complaintsErr)
	if err == nil {
		process, err = b.state.engine().Exec(command, input, output, complaints)
	}
	_ = errors.Join(input.Close(), output.Close(), complaints.Close()) // the engine has its own
	defer feed.Close()
	defer complained.Close()
	if err != nil {
		return errors.Join(err, printed.Close())
	}
	defer context.AfterFunc(ctx, func() { process.Signal(syscall.SIGTERM) })()

	fed := feedCommand(feed, stdin)
	var stderr bytes.Buffer
	var copying errgroup.Group
	copying.Go(func() error {
		_, err := io.Copy(&stderr, complained)
		return err
	})
	copying.Go(func() error {
		defer printed.Close()
		_, err := io.Copy(cmp.Or(stdout, io.Discard), printed)
		return err
	})
	code, err := process.Wait()
	if err = errors.Join(err, copying.Wait()); err == nil && code != 0 {
		return fmt.Errorf("%s (exit status %d)", strings.TrimSpace(stderr.String()), code)
	}
	return cmp.Or(err, fed.failure())
}
