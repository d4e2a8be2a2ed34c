package plan

import (
	"maps"
	"slices"
	"time"
)

// A Body is what the second pass builds: how a component runs.
type Body struct {
	Workload  *Workload
	Collector *Collector
	// Stages holds what a cluster needs besides the workload.
	Stages []Stage
	// Seeds holds Secrets that the tree must not, and that bootstrap puts in the cluster.
	Seeds []SecretObject
	// ChartReadsSecrets restarts the pods of the component's chart when a Secret of its main stage changes.
	ChartReadsSecrets bool
	// Tier is set for a component that delivers other components' Secrets.
	Tier *Tier
	// Calls lists connections that no reference in the body shows.
	Calls []Call
}

// A Workload is one long-running program.
type Workload struct {
	Program Program
	// Command replaces the program's own entry point.
	Command []Text
	Args    []Text
	Env     map[string]Text
	Files   []File
	// Init runs before every start.
	Init []Step
	// Setup runs once the program answers, and the workload is ready only afterwards. When nothing else has changed,
	// a changed Setup runs again without a restart.
	Setup []Step
	// Ready replaces the component's Health as the test of readiness.
	Ready *Probe
	// Start is how long the program may take to become ready. Zero leaves it to the target.
	Start time.Duration
	// Stop asks the program to finish, and Abort ends it at once. The defaults are TERM and KILL.
	Stop, Abort Signal
	// CallsRoutes marks a workload that opens the platform's routes by hostname, and so must be able to resolve
	// those names and trust their certificates.
	CallsRoutes bool
	// User is the uid in a container. Nil leaves it to the image.
	User *int64
	// Rules is what it may do with the Kubernetes API, in every namespace.
	Rules []Rule
	// SeesProcesses lets it see all of its node's processes.
	SeesProcesses bool
	// OwnVariables marks files with a ${NAME} syntax of their own, which nothing else may substitute. They can hold
	// no reference to the domain, an address or a secret.
	OwnVariables bool
}

// A Rule allows verbs on resources of one API group.
type Rule struct {
	Group            string
	Resources, Verbs []string
}

// A Step is a command that runs to completion, with its workload's environment.
type Step struct {
	Command []Text
	Stdin   Text
}

// A Probe passes when its endpoint answers and then its command, if any, succeeds.
type Probe struct {
	Endpoint
	Command []Text
}

// Signal is a signal's name, such as SIGINT.
type Signal string

// A Collector asks the target to pass every line that any workload prints through a filter and on to a store.
type Collector struct {
	// URL takes JSON lines.
	URL Text
	// Script is a Lua filter with Fluent Bit's calling convention, and Function its entry point.
	Script, Function string
}

// A Tier is a group of namespaces whose Secrets come from one part of a store outside the repository.
type Tier struct {
	// Folders holds each namespace's folder in the store.
	Folders map[string]string
	// Auth names the object, in the namespace of the tier's component, that signs in to the store.
	Auth string
	// ID and Secret name the supplied secrets that it signs in with.
	ID, Secret string
}

// Texts lists every Text in the body.
func (b Body) Texts() []Text {
	var texts []Text
	for _, stage := range b.Stages {
		texts = append(texts, stage.texts()...)
	}
	texts = append(texts, Stage{Secrets: b.Seeds}.texts()...)
	if b.Collector != nil {
		texts = append(texts, b.Collector.URL)
	}
	w := b.Workload
	if w == nil {
		return texts
	}
	texts = slices.Concat(texts, w.Command, w.Args)
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		texts = append(texts, w.Env[name])
	}
	for _, file := range w.Files {
		texts = append(texts, file.Content)
	}
	for _, step := range slices.Concat(w.Init, w.Setup) {
		texts = append(append(texts, step.Command...), step.Stdin)
	}
	if w.Ready != nil {
		texts = append(texts, w.Ready.Command...)
	}
	return texts
}

// FileNames lists the names of the workload's files.
func (w *Workload) FileNames() []string {
	var names []string
	for _, file := range w.Files {
		names = append(names, file.Name)
	}
	return names
}
