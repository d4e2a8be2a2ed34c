package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

// A Platform is what should run on the cluster.
type Platform struct {
	Plan *plan.Plan
	// ID tells this platform from any other. It is no secret.
	ID         string
	Recipients Recipients
	// Nodes holds each node's mesh address by name, or "" where that is a secret and there is no key.
	Nodes      map[string]string
	Repository Repository
	// Values holds the operator's secrets, and is nil if there is no key.
	Values secrets.Values
	// Domain and Internal make the routes' hostnames. They can be relied on only with Values.
	Domain, Internal string
}

// urls returns the address of a component's route under each of its names.
func (p Platform) urls(c *plan.Component) []string {
	var urls []string
	port := p.Plan.Performer(p.Plan.Site.Entrance(c.Route.Exposure)).Ports[0].Number
	for _, host := range c.Route.Hostnames() {
		name := host.Spell(plan.Text(p.Domain), plan.Text(p.Internal))
		urls = append(urls, strings.TrimSuffix(fmt.Sprintf("https://%s:%d", name, port), ":443"))
	}
	return urls
}

// url returns the first of those.
func (p Platform) url(c *plan.Component) string { return p.urls(c)[0] }

// namedWorkloads returns the names of c's workloads other than the main one, by the names of their objects.
func (p Platform) namedWorkloads(c *plan.Component) map[string]string {
	names := map[string]string{}
	for _, unit := range p.Plan.Units {
		for _, w := range unit.Workloads {
			if unit.Component == c && w.Name != "" {
				names[kube.ObjectName(c, w.Name)] = w.Name
			}
		}
	}
	return names
}

// Status describes the platform on a cluster.
type Status struct {
	// Commit is the one that Flux has fetched.
	Commit string `json:"commit,omitempty"`
	// Problems lists what is wrong beyond any one component.
	Problems   []string          `json:"problems,omitempty"`
	Components health.Components `json:"components"`
	// Jobs has no part in whether the platform is healthy.
	Jobs health.Jobs `json:"jobs,omitempty"`

	// causes lists the failures that are not the result of another.
	causes []string
	// applied is set once every Kustomization has applied Commit and is ready.
	applied bool
	// halted is set if Flux has stopped trying a part of the platform.
	halted bool
}

// Healthy reports whether nothing is wrong.
func (s Status) Healthy() bool { return len(s.Problems) == 0 && s.Components.Healthy() }

// Status examines the cluster, and whether it has caught up with the checkout.
func (c *Client) Status(ctx context.Context, p Platform) (Status, error) {
	if err := c.checkOwner(ctx, p, true); err != nil {
		return Status{}, err
	}
	s, err := c.snapshot(ctx)
	if err != nil {
		return Status{}, err
	}
	status := s.explain(p)
	if status.Jobs, err = c.jobStatuses(ctx, p.Plan, s); err != nil {
		return Status{}, err
	}
	c.audit(ctx, p.Plan, &status)
	c.examineUpstreams(ctx, p.Plan, s, status.Components)
	status.Problems = append(status.Problems, c.certificateProblems(ctx, p.Plan)...)
	status.Problems = append(status.Problems, c.drift(ctx, p, s)...)
	if problem := p.Repository.lag(ctx, status.Commit); problem != "" {
		status.Problems = append(status.Problems, problem)
	}
	stale, err := c.staleSeeds(ctx, p.Plan, p.Values)
	if err != nil {
		return Status{}, err
	}
	keyProblems, err := c.keyProblems(ctx, p, status)
	if err != nil {
		return Status{}, err
	}
	status.Problems = slices.Concat(status.Problems, stale, keyProblems)
	return status, c.addURLs(ctx, p, status.Components)
}

// addURLs takes the domain from the cluster, so that no key is needed if it is a secret.
func (c *Client) addURLs(ctx context.Context, p Platform, components health.Components) error {
	values, err := kubeapi.Get[corev1.Secret](ctx, c.api, "/api/v1"+inFlux+"/secrets/"+kube.FluxValues)
	if values == nil {
		return err
	}
	p.Domain, p.Internal = string(values.Data[kube.DomainVariable]), string(values.Data[kube.InternalVariable])
	for i := range components {
		if component := p.Plan.Component(components[i].Name); component.Route != nil {
			urls := p.urls(component)
			components[i].URL, components[i].OtherURLs = urls[0], urls[1:]
		}
	}
	return nil
}

func (s *snapshot) explain(p Platform) Status {
	status := Status{Commit: s.commit(), Problems: s.nodeProblems(p)}
	status.applied = named(s.kustomizations, kube.FluxSource) != nil
	problem := func(what string, v verdict) {
		if v.state == health.Failed && !v.blocked {
			status.Problems = append(status.Problems, what+": "+v.reason)
		}
	}
	problem("Flux", s.workloads(kube.FluxNamespace, nil))
	if source := named(s.sources, kube.FluxSource); source != nil && source.ready().Status == metav1.ConditionFalse {
		problem("Flux cannot fetch the repository", failed("%s", source.ready().Message))
	}
	for i := range s.kustomizations {
		k := &s.kustomizations[i]
		v := s.stage(p, k)
		status.applied = status.applied && v.state == ""
		status.halted = status.halted || k.Spec.Suspend
		if p.Plan.Component(owner(k.Name)) == nil {
			problem("the Kustomization "+k.Name, v)
		}
	}
	// These are problems of their own, so that a failing pod does not hide them.
	if halted := s.haltedReleases(); len(halted) > 0 {
		status.Problems, status.halted = append(status.Problems, halted...), true
	}
	status.causes = slices.Clone(status.Problems)

	for _, unit := range p.Plan.Units {
		v := s.component(p, unit.Component)
		status.Components = append(status.Components, health.Component{
			Name:     unit.Name,
			State:    cmp.Or(v.state, health.Ready),
			Reason:   v.reason,
			Restarts: s.restarts(unit.Namespace),
		})
		if v.state == health.Failed && !v.blocked {
			status.causes = append(status.causes, unit.Name+": "+v.reason)
		}
	}
	return status
}

// owner returns the name of the component that a Kustomization belongs to.
func owner(kustomization string) string {
	name, _, _ := strings.Cut(kustomization, ".")
	return name
}

func (s *snapshot) component(p Platform, c *plan.Component) verdict {
	var verdicts []verdict
	// Flux looks again only now and then, and says no more than that something timed out. The pods know better.
	if !kube.BorrowedNamespace(c.Namespace) {
		verdicts = append(verdicts, s.delivery(p, c.Namespace), s.workloads(c.Namespace, p.namedWorkloads(c)))
	}
	if c == p.Provider() && s.providerPod(p) != nil && !s.provisioned(c) {
		verdicts = append(verdicts, failed("its route is held back until its users exist; run croft bootstrap"))
	}
	for _, release := range s.releases {
		if release.Namespace == c.Namespace {
			verdicts = append(verdicts, releaseVerdict(&release))
		}
	}
	if named(s.kustomizations, c.Name) == nil {
		verdicts = append(verdicts, starting("it is not in the commit that Flux has applied"))
	}
	for i, k := range s.kustomizations {
		if owner(k.Name) == c.Name {
			verdicts = append(verdicts, s.stage(p, &s.kustomizations[i]))
		}
	}
	return worst(verdicts)
}

// delivery explains why a namespace does not get its Secrets. Its pods and Flux could say only that they wait.
func (s *snapshot) delivery(p Platform, namespace string) verdict {
	reason, blocked := s.infisical.Failure(p.Plan, namespace)
	if reason == "" {
		return verdict{}
	}
	return verdict{health.Failed, reason, blocked}
}

// stage explains one Kustomization. One that waits is given the cause at the end of the chain.
func (s *snapshot) stage(p Platform, k *fluxObject) verdict {
	if k.Spec.Suspend {
		return failed("it is suspended; resume it with: flux resume kustomization %s", k.Name)
	}
	if s.done(k) || awaitsCertificates(k) {
		return verdict{}
	}
	if root := s.blocker(k); root != nil {
		v := s.stage(p, root)
		c := p.Plan.Component(owner(root.Name))
		isAnotherComponents := c != nil && c.Name != owner(k.Name)
		if isAnotherComponents && !kube.BorrowedNamespace(c.Namespace) {
			v = worst([]verdict{s.delivery(p, c.Namespace), s.workloads(c.Namespace, p.namedWorkloads(c)), v})
		}
		if v.state == health.Failed {
			return verdict{health.Failed, "waiting for " + root.Name + ", which has failed", true}
		}
		return verdict{health.Starting, "waiting for " + root.Name, true}
	}
	source := named(s.sources, k.Spec.SourceRef.Name)
	ready := k.ready()
	isWaiting := ready.Reason == "DependencyNotReady" || ready.Reason == "ArtifactFailed"
	switch {
	case source == nil || source.Status.Artifact.Revision == "":
		if source != nil && source.Name != kube.FluxSource && source.ready().Status == metav1.ConditionFalse {
			return failed("Flux cannot fetch %s: %s", source.Spec.URL, source.ready().Message)
		}
		return verdict{health.Starting, "waiting for Flux to fetch the repository", true}
	case ready.Status == metav1.ConditionFalse && !isWaiting:
		return failed("%s", ready.Message)
	}
	return starting("Flux is applying it")
}

// awaitsCertificates reports whether a Kustomization only waits for the certificates of single hostnames. Each of
// those is reported by itself, with its cause, and leaves the ingress working.
func awaitsCertificates(k *fluxObject) bool {
	isWaiting := slices.Contains([]string{"Progressing", "HealthCheckFailed"}, k.ready().Reason)
	return isWaiting && k.Name == owner(k.Name)+"."+kube.CertificatesStage
}

// done reports whether a Kustomization is ready with what its source holds now.
func (s *snapshot) done(k *fluxObject) bool {
	source := named(s.sources, k.Spec.SourceRef.Name)
	isCurrent := source != nil && k.Status.LastAppliedRevision == source.Status.Artifact.Revision
	return isCurrent && k.ready().Status == metav1.ConditionTrue
}

// blocker returns a Kustomization that k waits for and that waits for no other, preferring one that has failed. It is
// nil if there is none, as in a loop among hand-written ones.
func (s *snapshot) blocker(k *fluxObject) (found *fluxObject) {
	seen := map[string]bool{k.Name: true}
	for queue := []*fluxObject{k}; len(queue) > 0; queue = queue[1:] {
		waits := false
		for _, dependency := range queue[0].Spec.DependsOn {
			other := named(s.kustomizations, dependency.Name)
			if other == nil || s.done(other) {
				continue
			}
			if waits = true; !seen[other.Name] {
				seen[other.Name], queue = true, append(queue, other)
			}
		}
		if root := queue[0]; !waits && root != k && (found == nil || root.ready().Status == metav1.ConditionFalse) {
			found = root
		}
	}
	return found
}
