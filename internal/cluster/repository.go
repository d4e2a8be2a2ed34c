package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// A Repository is the git repository that the cluster follows, and the operator's checkout of it.
type Repository struct {
	Dir, URL, Branch string
	// Paths lists what in Dir the cluster reads.
	Paths []string
	// DeployKey is a private key in OpenSSH's format, for an ssh URL. Token is a password for an https one.
	DeployKey, Token string
}

func (r Repository) git(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "--literal-pathspecs"}, args...)...)
	cmd.Dir = r.Dir
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		line, _, _ := bytes.Cut(exit.Stderr, []byte("\n"))
		err = errors.New(string(line))
	}
	return strings.TrimSpace(string(out)), err
}

// head returns the checkout's commit, provided that it holds the tree as it is on disk.
func (r Repository) head(ctx context.Context) (string, error) {
	prefix, err := r.git(ctx, "rev-parse", "--show-prefix")
	if err != nil {
		return "", fmt.Errorf("this folder is not a git checkout (%w); run git init, commit, and push to %s",
			err, cmp.Or(r.URL, "git.url"))
	}
	if prefix != "" {
		return "", errors.New("croft.yaml is not at the top of its git repository, " +
			"which is where the tree's paths start")
	}
	changed, err := r.git(ctx, append([]string{"status", "--porcelain", "--"}, r.Paths...)...)
	if err != nil {
		return "", err
	}
	if changed != "" {
		return "", errors.New("the tree has changes that are not committed; commit and push them")
	}
	return r.git(ctx, "rev-parse", "HEAD")
}

// lag says why the cluster's commit is not the checkout's, or returns "". It does not use the network.
func (r Repository) lag(ctx context.Context, fetched string) string {
	head, err := r.head(ctx)
	switch {
	case err != nil:
		return err.Error()
	case fetched == "" || fetched == head:
		return ""
	}
	if _, err := r.git(ctx, "merge-base", "--is-ancestor", fetched, head); err != nil {
		return fmt.Sprintf("the cluster follows commit %.7s, which this checkout's %.7s does not include; pull first",
			fetched, head)
	}
	if pushed, _ := r.git(ctx, "for-each-ref", "--contains", head, "refs/remotes/*/"+r.Branch); pushed == "" {
		return fmt.Sprintf("commit %.7s is not pushed to %s, so the cluster still follows %.7s; push it",
			head, r.Branch, fetched)
	}
	return fmt.Sprintf("commit %.7s is pushed, and Flux has not fetched it yet; it looks every minute", head)
}
