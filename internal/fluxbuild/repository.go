package fluxbuild

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Options say what cannot be found in the files.
type Options struct {
	// Entries are folders that a root Kustomization applies, or files that declare one. With none, they are searched
	// for.
	Entries []string
	Outside []Outside
}

// A Repository is a checkout, built.
type Repository struct {
	*Checkout
	Clusters []*Cluster
	// Gaps lists the entry points that could not be followed.
	Gaps []Gap
	// Unnamed lists the folders that look like clusters, and that [Options.Entries] leaves out.
	Unnamed []string

	outside   []Outside
	origin    gitOrigin
	artifacts map[packing]*artifact
	generated map[string]map[string]resolvedSource
	builder   *builder
}

// ErrNoEntry means that a checkout has nothing that looks like the start of a cluster.
var ErrNoEntry = errors.New("found no entry point: no Flux sync file, no FluxInstance and no folder under clusters/")

// Build follows each entry point of a checkout. A mistake in the repository is a [Problem], and never an error.
func Build(c *Checkout, options Options) (*Repository, error) {
	r := &Repository{
		Checkout:  c,
		outside:   options.Outside,
		origin:    c.readOrigin(),
		artifacts: map[packing]*artifact{},
		generated: map[string]map[string]resolvedSource{},
		builder:   newBuilder(),
	}
	defer r.builder.running.Wait()
	if len(options.Entries) == 0 {
		r.discover()
	}
	for _, name := range options.Entries {
		entries, err := r.entriesAt(name)
		if err != nil {
			return nil, fmt.Errorf("entry point %s: %w", name, err)
		}
		for _, e := range entries {
			e.named = true
			e = r.bootstrapped(e)
			isSame := func(c *Cluster) bool {
				return c.Entry == e.folder() && c.DeclaredIn == e.file && c.entry.root.ID == e.root.ID
			}
			if !slices.ContainsFunc(r.Clusters, isSame) {
				r.Clusters = append(r.Clusters, r.buildCluster(e))
			}
		}
	}
	if len(options.Entries) > 0 {
		r.reviewNamed()
	}
	if len(r.Clusters) == 0 {
		if len(r.Gaps) > 0 {
			return nil, fmt.Errorf("found no entry point to follow: %s: %s", r.Gaps[0].At.Position(), r.Gaps[0].Reason)
		}
		return nil, ErrNoEntry
	}
	slices.SortStableFunc(r.Clusters, func(a, b *Cluster) int { return strings.Compare(a.Entry, b.Entry) })
	return r, nil
}

func (r *Repository) artifact(p packing) *artifact {
	if r.artifacts[p] == nil {
		r.artifacts[p] = r.pack(p)
	}
	return r.artifacts[p]
}
