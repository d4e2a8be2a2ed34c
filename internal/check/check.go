// Package check finds mistakes in a Flux repository. It is the engine: package model describes each cluster, package
// charts what its releases make, and package rules has what to look for.
//
//  1. Package fluxbuild builds the repository's clusters, with no network. If asked to, package charts adds what
//     their releases make.
//  2. Each [Rule] runs over each cluster, and reports findings and what it could not tell.
//  3. An error that is in doubt becomes a warning or a note, which says what it rests on. Findings that several
//     clusters share become one.
//  4. Those that a comment or the [Config] ignores are dropped.
//  5. Those that are left and have one cause become one, so that ignoring one of them does not hide the rest.
//
// A false alarm is the worst fault here. A rule reports an error only when Flux or the cluster is sure to fail, and
// never over an unknown value.
package check

import (
	"context"
	"fmt"
	"io/fs"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/charts/helm"
	"github.com/croft/croft/internal/check/installers"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

// A Rule is one kind of mistake.
type Rule struct {
	// Name is part of croft's interface.
	Name string
	// Summary is one line that names the mistake. Doc says why it is one, what is reported, and how to mend it.
	Summary, Doc string
	// Run is called for each cluster, or only for the first if WholeRepository is set. Rules run at the same time, so
	// it must not change what the pass gives it.
	Run             func(*Pass)
	WholeRepository bool
	// InCharts says which of its findings count in the objects that charts make.
	InCharts ChartScope
	// Spreads is set if one line above, such as a parent's patch, can cause any number of its errors. More than a few
	// in a cluster are then one finding.
	Spreads bool
}

// Options adjust a check.
type Options struct {
	// Entries replaces the search for entry points, and the configuration's list.
	Entries []string
	// Schemas are folders of CRDs.
	Schemas []fs.FS
	// Charts, if set, fetches and renders each release's chart. Nothing else in a check uses the network.
	Charts *helm.Client
}

// Build follows a checkout's entry points, or those of its configuration, and runs no rule.
func Build(ctx context.Context, fsys fs.FS, entries []string) (*fluxbuild.Repository, error) {
	return untilDone(ctx, func() (*fluxbuild.Repository, error) {
		repository, _, err := build(fsys, nil, entries)
		return repository, err
	})
}

// Run checks a checkout with some rules. It fails only if it cannot start.
func Run(ctx context.Context, fsys fs.FS, rules []*Rule, options Options) (*Report, error) {
	return untilDone(ctx, func() (*Report, error) {
		crds, err := schema.Load(options.Schemas)
		if err != nil {
			return nil, err
		}
		repository, config, err := build(fsys, rules, options.Entries)
		if err != nil {
			return nil, err
		}
		var renderings charts.Renderings
		if options.Charts != nil {
			if renderings, err = charts.Render(ctx, options.Charts, repository); err != nil {
				return nil, err
			}
		}
		evidence := installers.In(repository)
		passes := make([]*Pass, len(repository.Clusters))
		for i, cluster := range repository.Clusters {
			passes[i] = newPass(model.New(repository, cluster, crds, evidence, renderings))
		}
		runRules(rules, passes)
		for _, p := range passes {
			p.foldBursts(rules)
		}
		report := collect(repository, passes)
		report.Rules = rules
		report.Skipped = append(report.Skipped, config.remarks...)
		applyIgnores(report, repository.Checkout, config)
		report.Findings = mergeByCause(report.Findings)
		return report, nil
	})
}

// untilDone does not wait for work after an interrupt, since kustomize cannot be stopped and a build only reads.
func untilDone[T any](ctx context.Context, work func() (*T, error)) (*T, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var result *T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		return result, err
	}
}

func build(fsys fs.FS, rules []*Rule, entries []string) (*fluxbuild.Repository, *Config, error) {
	checkout, err := fluxbuild.Open(fsys)
	if err != nil {
		return nil, nil, err
	}
	config, err := loadConfig(checkout, rules)
	if err != nil {
		return nil, nil, err
	}
	if len(entries) == 0 {
		entries = config.Entries
	}
	repository, err := fluxbuild.Build(checkout, fluxbuild.Options{Entries: entries, Outside: config.Outside})
	return repository, config, err
}

// runRules runs the rules on every core, each on its own copy of a pass, and then gathers what they report in order.
func runRules(rules []*Rule, passes []*Pass) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	copies := make([][]*Pass, len(passes))
	for _, rule := range rules {
		for i, p := range passes {
			if i == 0 || !rule.WholeRepository {
				own := new(*p)
				copies[i] = append(copies[i], own)
				group.Go(func() error {
					own.run(rule)
					return nil
				})
			}
		}
	}
	_ = group.Wait() // no rule returns an error
	for i, p := range passes {
		for _, own := range copies[i] {
			p.findings, p.skipped = append(p.findings, own.findings...), append(p.skipped, own.skipped...)
		}
	}
}

// Find returns the rule with a name.
func Find(rules []*Rule, name string) (*Rule, error) {
	var names []string
	for _, rule := range rules {
		if rule.Name == name {
			return rule, nil
		}
		names = append(names, rule.Name)
	}
	return nil, fmt.Errorf("no rule is named %q%s", name, suggest.Hint(name, names))
}
