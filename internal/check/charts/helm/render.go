package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A Request says what to render a chart with.
type Request struct {
	// Name and Namespace are the release's.
	Name, Namespace string
	// KubeVersion is the cluster's. Without one, helm assumes the newest that it knows.
	KubeVersion string
	// APIVersions are what the cluster serves beyond Kubernetes' own groups, as GROUP/VERSION or GROUP/VERSION/KIND.
	APIVersions []string
	// ValuesFiles are merged, and replace the chart's values.yaml. They are paths in the chart, or from the top of
	// the source's Files if it has any.
	ValuesFiles              []string
	IgnoreMissingValuesFiles bool
	// Values are the release's own, in YAML or JSON.
	Values []byte

	SkipCRDs, SkipSchema, SkipHooks bool
}

// Render returns the manifests that installing a chart would apply, with its CRDs and hooks and without its tests.
// The error is a *RefusalError if helm refuses the values. Any other means that the release cannot be checked.
func (c *Client) Render(ctx context.Context, chart *Chart, request Request) ([]byte, error) {
	c.prepare()
	chart, err := c.withValuesFiles(chart, request)
	if err != nil {
		return nil, err
	}
	archive, err := filepath.Abs(c.archivePath(chart.archive))
	if err != nil {
		return nil, err
	}
	// With more helms than cores, each would be timed for the others' work too.
	if err := c.helms.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.helms.Release(1)
	manifests, complaint, err := c.run(ctx, request.arguments(archive), request.Values)
	if exit, hasExited := errors.AsType[*exec.ExitError](err); hasExited {
		return nil, c.explain(chart, complaint, exit)
	}
	return manifests, err
}

// arguments joins each value to its option, and puts the name after "--", so that nothing can become an option.
func (r Request) arguments(archive string) []string {
	arguments := []string{
		"template", "--values=-", "--skip-tests", "--namespace=" + cmp.Or(r.Namespace, "default"),
		"--kube-version=" + r.KubeVersion,
		fmt.Sprint("--include-crds=", !r.SkipCRDs),
		fmt.Sprint("--skip-schema-validation=", r.SkipSchema),
		fmt.Sprint("--no-hooks=", r.SkipHooks),
	}
	for _, version := range r.APIVersions {
		// helm reads this option as CSV.
		if !strings.ContainsAny(version, ",\"\r\n\x00") {
			arguments = append(arguments, "--api-versions="+version)
		}
	}
	return append(arguments, "--", r.Name, archive)
}

// run starts helm in an empty home. Nothing there leads it to a cluster, a plugin or a login, and with an archive
// whose schemas are whole it has no cause to use the network.
func (c *Client) run(ctx context.Context, arguments []string, values []byte) (stdout []byte, stderr string, err error) {
	home, err := os.MkdirTemp("", "croft-helm-")
	if err != nil {
		return nil, "", fmt.Errorf("make a home for helm: %w", err)
	}
	defer os.RemoveAll(home)

	tooLong := fmt.Errorf("helm did not finish in %s", c.limits.render)
	ctx, stop := context.WithTimeoutCause(ctx, c.limits.render, tooLong)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	output := boundedBuffer{limit: c.limits.output, cancel: cancel}
	complaint := boundedBuffer{limit: c.limits.output, cancel: cancel}

	cmd := exec.CommandContext(ctx, c.Program, arguments...)
	// helm lives for a moment, much of which it would spend collecting garbage.
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "KUBECONFIG=" + os.DevNull, "GOGC=400", "GOMEMLIMIT=1GiB"}
	cmd.Dir, cmd.WaitDelay = home, time.Minute
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(values), &output, &complaint
	if err := cmd.Start(); err != nil {
		return nil, "", fmt.Errorf("start helm: %w", err)
	}
	limitMemory(cmd.Process)
	err = cmd.Wait()
	if ctx.Err() != nil {
		return nil, "", context.Cause(ctx)
	}
	return output.data, string(complaint.data), err
}

// A boundedBuffer ends the program that writes too much to it.
type boundedBuffer struct {
	data   []byte
	limit  int
	cancel context.CancelCauseFunc
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if len(b.data)+len(data) > b.limit {
		err := fmt.Errorf("helm wrote more than %d MiB", b.limit>>20)
		b.cancel(err)
		return 0, err
	}
	b.data = append(b.data, data...)
	return len(data), nil
}
