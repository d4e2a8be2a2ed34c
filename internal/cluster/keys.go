package cluster

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// keysEntry is the entry of Flux's Secret that holds the cluster's keys, one on each line. A key reaches it only
// through the API, since whatever carried it in the repository would have to open with the key before it.
const keysEntry = "age.agekey"

// Recipients are the public halves of the cluster's key, and of those that removals of operators have replaced.
type Recipients struct {
	Current string
	Former  []string
}

// heldKeys are the private keys in the cluster.
type heldKeys []*age.X25519Identity

func (c *Client) heldKeys(ctx context.Context) (heldKeys, error) {
	secret, err := kubeapi.Get[corev1.Secret](ctx, c.api, "/api/v1"+inFlux+"/secrets/"+kube.FluxKey)
	if err != nil {
		return nil, fmt.Errorf("read the cluster's keys: %w", err)
	}
	if secret == nil {
		return nil, nil
	}
	var held heldKeys
	for line := range strings.Lines(string(secret.Data[keysEntry])) {
		if key, err := age.ParseX25519Identity(strings.TrimSpace(line)); err == nil {
			held = append(held, key)
		}
	}
	return held, nil
}

// among returns the recipients whose keys are held.
func (h heldKeys) among(recipients ...string) (found []string) {
	for _, key := range h {
		if recipient := key.Recipient().String(); slices.Contains(recipients, recipient) {
			found = append(found, recipient)
		}
	}
	return found
}

func (h heldKeys) has(recipient string) bool { return len(h.among(recipient)) > 0 }

// secret returns Flux's Secret with the current key and those that are held, less the keys of the recipients to drop.
// A key that this checkout does not know stays: it is from a removal that another operator is about to push.
func (h heldKeys) secret(current string, drop ...string) plan.Object {
	keys := []string{current}
	for _, key := range h {
		if key.String() != current && !slices.Contains(drop, key.Recipient().String()) {
			keys = append(keys, key.String())
		}
	}
	return plan.Object{
		APIVersion: "v1", Kind: "Secret", Namespace: kube.FluxNamespace, Name: kube.FluxKey,
		Fields: struct {
			Data map[string][]byte `json:"data"`
		}{map[string][]byte{keysEntry: []byte(strings.Join(keys, "\n"))}},
	}
}

// A KeySync says what [Client.SyncKeys] did.
type KeySync struct {
	// Gave is set if the cluster lacked its key, and Dropped if it has given up its former ones.
	Gave, Dropped bool
	// Waiting says why the cluster still holds a former key, if it does.
	Waiting string
}

// SyncKeys gives the cluster its key, which is the private half of the current recipient. It drops the former keys if
// the cluster has applied a commit that needs none of them.
func (c *Client) SyncKeys(ctx context.Context, p Platform, key string) (KeySync, error) {
	if err := c.checkOwner(ctx, p, true); err != nil {
		return KeySync{}, err
	}
	s, err := c.snapshot(ctx)
	if err != nil {
		return KeySync{}, err
	}
	return c.syncKeys(ctx, p, key, s.explain(p))
}

func (c *Client) syncKeys(ctx context.Context, p Platform, key string, status Status) (KeySync, error) {
	held, err := c.heldKeys(ctx)
	if err != nil {
		return KeySync{}, err
	}
	if held.areNewer(ctx, p, status.Commit) {
		return KeySync{}, fmt.Errorf("the cluster %s has a key that this checkout does not know, "+
			"and follows commit %.7s, which it does not include; pull first", c.Context, status.Commit)
	}
	result := KeySync{Gave: !held.has(p.Recipients.Current)}
	drop := held.among(p.Recipients.Former...)
	if len(drop) > 0 {
		result.Waiting = whyStillNeeded(ctx, p, status, drop)
		result.Dropped = result.Waiting == ""
	}
	if !result.Dropped {
		drop = nil
	}
	if !result.Gave && !result.Dropped {
		return result, nil
	}
	document, err := held.secret(key, drop...).JSON()
	if err != nil {
		return KeySync{}, err
	}
	return result, c.api.Apply(ctx, document)
}

// areNewer reports whether the cluster has moved on from the checkout's key, which must then not be given back to it.
func (h heldKeys) areNewer(ctx context.Context, p Platform, fetched string) bool {
	holdsUnknownKey := len(h.among(p.Recipients.Former...)) < len(h)
	if h.has(p.Recipients.Current) || !holdsUnknownKey || fetched == "" {
		return false
	}
	_, err := p.Repository.git(ctx, "merge-base", "--is-ancestor", "--end-of-options", fetched, "HEAD")
	return err != nil
}

// keyProblems says whether the cluster lacks its new key, or holds a former one that it no longer needs.
func (c *Client) keyProblems(ctx context.Context, p Platform, status Status) ([]string, error) {
	if len(p.Recipients.Former) == 0 {
		return nil, nil
	}
	held, err := c.heldKeys(ctx)
	if err != nil || held.areNewer(ctx, p, status.Commit) {
		return nil, err
	}
	if !held.has(p.Recipients.Current) {
		return []string{"the cluster lacks the new key that it needs since an operator was removed; " +
			"run croft operators sync"}, nil
	}
	former := held.among(p.Recipients.Former...)
	if len(former) == 0 {
		return nil, nil
	}
	if reason := whyStillNeeded(ctx, p, status, former); reason != "" {
		return []string{"the cluster keeps its former key beside the new one, because " + reason}, nil
	}
	return []string{"the cluster no longer needs its former key, which a removed operator has; " +
		"drop it with croft operators sync"}, nil
}

// whyStillNeeded says why the keys of some former recipients cannot be dropped yet, or returns "".
func whyStillNeeded(ctx context.Context, p Platform, status Status, former []string) string {
	if status.Commit == "" {
		return "Flux has fetched no commit yet"
	}
	withCurrent, currentErr := p.Repository.encryptedTo(ctx, status.Commit, p.Recipients.Current)
	withFormer, formerErr := p.Repository.encryptedTo(ctx, status.Commit, former...)
	onlyFormer := slices.DeleteFunc(withFormer, func(file string) bool { return slices.Contains(withCurrent, file) })
	switch {
	case currentErr != nil || formerErr != nil:
		return fmt.Sprintf("it follows commit %.7s, which this checkout does not have", status.Commit)
	case len(withCurrent) == 0:
		return fmt.Sprintf("it follows commit %.7s, which is from before the removal", status.Commit)
	case len(onlyFormer) > 0:
		return fmt.Sprintf("commit %.7s needs it for %s", status.Commit, someOf(onlyFormer))
	case !status.applied:
		return fmt.Sprintf("Flux has not applied all of commit %.7s yet", status.Commit)
	}
	return ""
}

func someOf(files []string) string {
	const most = 3
	if len(files) > most {
		files = append(files[:most:most], fmt.Sprintf("%d more", len(files)-most))
	}
	return prose.List(files)
}

// encryptedTo lists the files of a commit whose SOPS metadata, in any format, names one of some recipients.
func (r Repository) encryptedTo(ctx context.Context, commit string, recipients ...string) ([]string, error) {
	tree, err := r.git(ctx, "rev-parse", "--verify", "--end-of-options", commit+"^{tree}")
	if err != nil {
		return nil, err
	}
	pattern := `recipient["':= ]+(` + strings.Join(recipients, "|") + ")"
	out, err := r.git(ctx, "grep", "--no-color", "--files-with-matches", "--extended-regexp", "-e", pattern, tree, "--")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return strings.Split(strings.ReplaceAll(out, tree+":", ""), "\n"), nil
}
