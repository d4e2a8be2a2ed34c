package programs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A tool is a package client that croft drives, and what to tell the user when it lets them down.
type tool struct {
	name         string
	howToInstall string
	// registry is what the tool downloads from, and mirror the setting that points it elsewhere.
	registry, mirror string
	// mismatch and unreachable recognise those two failures in the tool's output.
	mismatch, unreachable []string
}

// An invocation is one run of a tool.
type invocation struct {
	args []string // the executable first
	env  []string // on top of the user's, which carries their proxies, mirrors and certificates
	lock *lock    // guards what the tool writes to, if that is in the cache
	dir  string
}

// run returns the standard output and the standard error of an invocation, even if it fails.
func (in invocation) run(ctx context.Context) (stdout, stderr string, err error) {
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(ctx, in.args[0], in.args[1:]...)
	cmd.Dir = in.dir
	cmd.Env = append(cmd.Environ(), in.env...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if in.lock != nil {
		cmd.ExtraFiles = []*os.File{in.lock.file}
	}
	// In a session of its own the tool can be killed with its children, and cannot hang on a password prompt.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	dieWithParent(cmd.SysProcAttr)

	// The parent that the tool dies with is this thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err = cmd.Run()
	if ctx.Err() != nil {
		err = ctx.Err()
	} else if errors.Is(err, exec.ErrWaitDelay) {
		err = nil // it succeeded, but left a daemon holding its output
	}
	return out.String(), errOut.String(), err
}

// run returns the standard output of an invocation, or an explanation of its failure.
func (t tool) run(ctx context.Context, in invocation) (string, error) {
	stdout, stderr, err := in.run(ctx)
	return stdout, t.explain(err, stderr)
}

// explain turns the tool's exit and output into a cause and a way out. Other errors, and nil, pass through.
func (t tool) explain(err error, output string) error {
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		return err
	}
	lines := readable(output)
	find := func(phrases []string) int {
		return slices.IndexFunc(lines, func(line string) bool {
			return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(line, phrase) })
		})
	}
	if i := find(t.mismatch); i >= 0 {
		// Each tool follows that line with the two checksums.
		return fmt.Errorf("checksum mismatch: %s served something other than what is pinned, so it was not installed; "+
			"try again, and if it persists, check any proxy and %s%s",
			t.registry, t.mirror, quote(lines[i:min(i+4, len(lines))]))
	}
	if i := find(t.unreachable); i >= 0 {
		return fmt.Errorf("cannot reach %s; check the network and HTTPS_PROXY, or name a mirror with %s%s",
			t.registry, t.mirror, quote(lines[i:i+1]))
	}
	return fmt.Errorf("%s failed: %w%s", t.name, err, quote(lines[max(0, len(lines)-tailLines):]))
}

const (
	tailLines  = 6
	quoteWidth = 300
)

var userinfo = regexp.MustCompile(`://[^/\s]+@`)

// readable returns the lines of a tool's output that say something, without any credentials in URLs.
func readable(output string) []string {
	var lines []string
	for line := range strings.Lines(userinfo.ReplaceAllString(output, "://***@")) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "go: downloading ") {
			lines = append(lines, line)
		}
	}
	return lines
}

// quote indents lines to go below a message.
func quote(lines []string) string {
	var b strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&b, "\n    %.*s", quoteWidth, line)
	}
	return b.String()
}
