package plan

import "slices"

// A Body is what the second pass builds: how a component runs.
type Body struct {
	// Workloads holds the programs that it runs. They share its namespace, secrets, database and volumes.
	Workloads []Workload
	// Package is set for an app whose pods come from a chart or from its own manifests.
	Package   *Package
	Collector *Collector
	// Stages holds what a cluster needs besides the workloads.
	Stages []Stage
	// Seeds holds Secrets that the tree must not, and that bootstrap puts in the cluster.
	Seeds []SecretObject
	// ChartReadsSecrets restarts the pods of the component's chart when a Secret of its main stage changes.
	ChartReadsSecrets bool
	// PackageCallsRoutes is [Workload.CallsRoutes] for the pods of a chart or of an app's own manifests.
	PackageCallsRoutes bool
	// Tier is set for a component that delivers other components' Secrets.
	Tier *Tier
	// Calls lists connections that no reference in the body shows. Every workload may make them.
	Calls []Call
	// Audit is set for a component that can tell what no probe does.
	Audit *Audit
}

// An Audit is a command that runs beside a component's main program when someone asks for the status. It prints a
// finding of package health on each line, about any component.
type Audit struct {
	Command []string
	Stdin   string
}

// A Collector asks the target to pass every line that any workload prints through a filter and on to a store.
type Collector struct {
	// URL takes JSON lines.
	URL Text
	// Script is a Lua filter with Fluent Bit's calling convention, and Function its entry point.
	Script, Function string
}

// A Tier is a group of namespaces whose Secrets come from one part of a store outside the repository.
type Tier struct {
	// Project and Environment name the platform's part of the store.
	Project, Environment string
	// Folders holds each namespace's folder in the store.
	Folders map[string]string
	// Auth names the object, in the namespace of the tier's component, that signs in to the store.
	Auth string
	// ID and Secret name the supplied secrets that it signs in with.
	ID, Secret string
}

// A Package is the chart or the folder of manifests that makes an app's pods, in place of workloads.
type Package struct {
	// Exactly one of Chart, the chart's name, and Manifests, the folder, is set.
	Chart, Manifests string
	// Mounts says where its pods are expected to mount the app's volumes.
	Mounts []Mount
}

// Main returns the body's main workload, or nil if it has none.
func (b Body) Main() *Workload { return b.Workload("") }

// Workload returns the body's workload with a name, or nil.
func (b Body) Workload(name string) *Workload {
	i := slices.IndexFunc(b.Workloads, func(w Workload) bool { return w.Name == name })
	if i < 0 {
		return nil
	}
	return &b.Workloads[i]
}

// Jobs returns those of the body's workloads that run on a schedule.
func (b Body) Jobs() []Workload {
	return slices.DeleteFunc(slices.Clone(b.Workloads), func(w Workload) bool { return !w.IsJob() })
}

// Texts lists every Text in the body.
func (b Body) Texts() []Text {
	texts := b.sharedTexts()
	for _, w := range b.Workloads {
		texts = append(texts, w.texts()...)
	}
	return texts
}

// sharedTexts lists the texts of the body that belong to no workload.
func (b Body) sharedTexts() []Text {
	var texts []Text
	for _, stage := range b.Stages {
		texts = append(texts, stage.texts()...)
	}
	texts = append(texts, Stage{Secrets: b.Seeds}.texts()...)
	if b.Collector != nil {
		texts = append(texts, b.Collector.URL)
	}
	return texts
}
