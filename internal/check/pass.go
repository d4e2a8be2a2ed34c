package check

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

const resourceSetType = "ResourceSet.fluxcd.controlplane.io"

// A Pass is the rules' view of one cluster, and where they report.
type Pass struct {
	*fluxbuild.Cluster
	Repository *fluxbuild.Repository

	// Each of these is worked out once, for the rules that share it.
	workloads             func() []workload
	releases              func() []*release
	processes             func() []*process
	network               func() *network
	waitGraph             func() *waitGraph
	schemas               func() *schema.Set
	validation            func() ([]violation, []*fluxbuild.Object)
	providers, namespaces func() providers
	preinstalled          func() map[string]bool
	unseen                func() unseen
	redactor              func() *strings.Replacer
	// whole reports whether every object that Flux applies is known, charts aside. If not, what is missing may be
	// elsewhere.
	whole func() bool

	rule     *Rule
	findings []Finding
	skipped  []Skip
}

func newPass(repository *fluxbuild.Repository, cluster *fluxbuild.Cluster, extra []fluxbuild.Value) *Pass {
	p := &Pass{Cluster: cluster, Repository: repository}
	p.workloads = sync.OnceValue(func() []workload { return workloadsOf(cluster) })
	p.releases = sync.OnceValue(func() []*release { return releasesOf(cluster) })
	p.processes = sync.OnceValue(p.findProcesses)
	p.network = sync.OnceValue(p.buildNetwork)
	p.waitGraph = sync.OnceValue(func() *waitGraph { return waitGraphOf(cluster) })
	p.schemas = sync.OnceValue(func() *schema.Set { return schema.NewSet(cluster, extra) })
	p.validation = sync.OnceValues(p.validate)
	p.providers, p.namespaces = sync.OnceValue(p.findProviders), sync.OnceValue(p.findNamespaces)
	p.preinstalled = sync.OnceValue(func() map[string]bool { return preinstalled(repository.Checkout) })
	p.whole = sync.OnceValue(func() bool {
		return len(cluster.OfType(resourceSetType)) == 0 && !p.unseen().failed && !p.unseen().anything
	})
	p.unseen, p.redactor = sync.OnceValue(p.findUnseen), sync.OnceValue(p.newRedactor)
	return p
}

func (p *Pass) run(rule *Rule) {
	p.rule = rule
	rule.Run(p)
}

// Report records a finding. fix is a sentence that says what to do, and the message starts in lower case.
// A message never repeats a value from a Secret.
func (p *Pass) Report(severity Severity, at fluxbuild.Value, fix, format string, args ...any) {
	position := at.Position()
	finding := Finding{
		Rule: p.rule.Name, Severity: severity, File: position.File, Line: position.Line, Clusters: []string{p.Entry},
		Message: p.readable(fmt.Sprintf(format, args...)), Fix: p.readable(fix),
	}
	// A file that many objects are built from has one mistake, whichever of them is named.
	finding.gist = format + fmt.Sprint(slices.DeleteFunc(args, func(arg any) bool {
		_, isID := arg.(fluxbuild.ID)
		return isID
	})...)
	if p.rule.WholeRepository {
		finding.Clusters = []string{}
	}
	// A file that does not build has no objects to tell by.
	text, _ := p.Repository.Text(position.File)
	if !at.InSecret() && (p.rule.Name != "build-failed" || !holdsSecret.MatchString(text.Text())) {
		finding.Source = lineOf(p.Repository.Checkout, position)
	}
	p.findings = append(p.findings, finding)
}

// errorUnless is the severity of what is sure to fail, but for a doubt.
func errorUnless(doubt bool) Severity {
	if doubt {
		return Warning
	}
	return Error
}

// readable spells a text's unknowns, and hides the variables in it that came from a Secret.
func (p *Pass) readable(text string) string { return fluxbuild.Readable(p.redactor().Replace(text)) }

func (p *Pass) newRedactor() *strings.Replacer {
	// A shorter value would be found in ordinary words.
	const shortest = 6
	var pairs []string
	seen := map[fluxbuild.ID]bool{}
	for _, k := range p.Kustomizations {
		for _, reference := range k.Select("spec.postBuild.substituteFrom.*") {
			id := beside(k.Object, reference.Get("kind").Text(), reference.Get("name").Text())
			if store := p.Store(id); store != nil && id.Type == "Secret" && !seen[id] {
				seen[id] = true
				for _, name := range slices.Sorted(maps.Keys(store.Data)) {
					if value := store.Data[name]; len(value.Text()) >= shortest && value.Known() {
						pairs = append(pairs, value.Text(), "<"+name+">")
					}
				}
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

// Skip records that the rule could not tell something about a subject.
func (p *Pass) Skip(subject, reason string) {
	p.skipped = append(p.skipped, Skip{Subject: p.readable(subject), Reason: p.readable(reason)})
}

var holdsSecret = regexp.MustCompile(`kind"?: *"?Secret\b|stringData|literals`)

func lineOf(checkout *fluxbuild.Checkout, at fluxbuild.Position) string {
	text, _ := checkout.Text(at.File)
	n := 0
	for line := range strings.Lines(text.Text()) {
		// What is in another encoding would be garbled, and could be a Secret that nothing has recognised.
		n++
		if n == at.Line && utf8.ValidString(line) && !strings.Contains(line, "\x00") {
			return strings.TrimRight(line, "\r\n")
		}
	}
	return ""
}
