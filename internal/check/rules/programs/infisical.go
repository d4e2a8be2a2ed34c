package programs

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

const infisicalGroup = "secrets.infisical.com"

var secretScope = &check.Rule{
	Name: "secret-scope",
	Summary: "An Infisical resource is outside every operator's namespaces, " +
		"or an operator lists one that is never made.",
	Doc: `With scopedRBAC, Infisical's operator sees only the namespaces under scopedNamespaces, and its chart puts a
Role in each. A resource elsewhere is never synced and gets no status. A listed namespace that does not exist fails the
release.

It is an error if no operator lists a resource's namespace, if the operator that does cannot reach its InfisicalAuth or
one of its targets, or if nothing makes a listed namespace. The last is a warning when other objects go into that
namespace, since it may have been made by hand. A list without scopedRBAC, which limits nothing, is a note.` +
		check.DoubtDoc,
	Run: runSecretScope,
}

// infisicalScopes tells, in one cluster, which operators see each namespace.
type infisicalScopes struct {
	watchers map[string][]*charts.Release
	// open is set if some operator may see any namespace.
	open bool
}

func runSecretScope(p *check.Pass) {
	scopes := map[string]*infisicalScopes{}
	in := func(target string) *infisicalScopes {
		if scopes[target] == nil {
			scopes[target] = &infisicalScopes{watchers: map[string][]*charts.Release{}}
		}
		return scopes[target]
	}
	inhabited := sync.OnceValue(func() map[fluxbuild.ID]bool { return inhabitedNamespaces(p) })
	for _, r := range p.Releases() {
		mayBeOperator := r.Chart == "secrets-operator" || r.Chart == "" && r.Value("scopedRBAC").Exists()
		if !mayBeOperator {
			continue
		}
		s, listed, scoped := in(r.InstallTarget), ScopedNamespaces(r), r.Value("scopedRBAC")
		setElsewhere := slices.ContainsFunc(r.Select("spec.valuesFrom.*.targetPath"), func(v fluxbuild.Value) bool {
			return strings.HasPrefix(v.Text(), "scoped")
		})
		known := r.ValuesKnown && scoped.Known() && !setElsewhere
		s.open = s.open || !known || !scoped.True() || len(listed) == 0
		for _, name := range slices.Sorted(maps.Keys(listed)) {
			if known && !scoped.True() {
				p.Report(check.Note, listed[name], "Set scopedRBAC: true.",
					"%s lists namespaces, but without scopedRBAC it sees them all", r.ID)
				break
			}
			s.watchers[name], s.open = append(s.watchers[name], r), s.open || !model.LiteralIn(name)
			if scoped.True() && model.LiteralIn(name) {
				checkListedNamespace(p, r, name, listed[name], inhabited)
			}
		}
	}
	for _, c := range p.Processes() {
		if c.Runs("infisical/kubernetes-operator") && c.By.Release == nil {
			in(c.Target).open = true
		}
	}
	for _, o := range p.Objects {
		if o.Group != infisicalGroup || o.Kind == "ClusterGenerator" {
			continue
		}
		hasNamespace := o.Namespace != "" && fluxbuild.Known(o.Namespace)
		if s := scopes[o.Target]; s != nil && !s.open && hasNamespace {
			checkInScope(p, o, s)
		}
	}
}

// ScopedNamespaces reads a list, a string with commas, or the older value that names one.
func ScopedNamespaces(r *charts.Release) map[string]fluxbuild.Value {
	entries := model.ItemsOrOne(r.Value("scopedNamespaces"))
	if len(entries) == 0 {
		entries = model.ItemsOrOne(r.Value("scopedNamespace"))
	}
	listed := map[string]fluxbuild.Value{}
	for _, entry := range entries {
		for name := range strings.SplitSeq(entry.Text(), ",") {
			listed[strings.TrimSpace(name)] = entry
		}
	}
	return listed
}

func inhabitedNamespaces(p *check.Pass) map[fluxbuild.ID]bool {
	inhabited := map[fluxbuild.ID]bool{}
	for _, o := range p.Objects {
		inhabited[fluxbuild.ID{Target: o.Target, Type: "Namespace", Name: o.Namespace}] = true
	}
	for _, r := range p.Releases() {
		inhabited[fluxbuild.ID{Target: r.InstallTarget, Type: "Namespace", Name: r.InstallNamespace}] = true
	}
	return inhabited
}

func checkListedNamespace(
	p *check.Pass, r *charts.Release, name string, at fluxbuild.Value, inhabited func() map[fluxbuild.ID]bool,
) {
	id := fluxbuild.ID{Target: r.InstallTarget, Type: "Namespace", Name: name}
	existsBeforehand := slices.Contains(model.StandingNamespaces, name) || name == r.InstallNamespace
	mayBeMade := len(p.Namespaces()[id]) > 0 || p.MayExist(id) || p.Unseen().Failed
	if existsBeforehand || mayBeMade {
		return
	}
	doubt := cmp.Or(p.Unchecked(), p.NamedMaker(id), model.Dormant(r.Object),
		model.FromScript.If(p.Seeded(id)),
		fluxbuild.Unless("it is made by hand").If(inhabited()[id]))
	p.ReportUnless(doubt, nil, at, "Add the Namespace, or take it off the list. "+check.DeclareOutside,
		"%s puts a Role in the namespace %s, which nothing in git is known to make", r.ID, shown(at, name))
}

func checkInScope(p *check.Pass, o *fluxbuild.Object, s *infisicalScopes) {
	if p.Unseen().Failed {
		return
	}
	doubt := cmp.Or(p.Unchecked(), model.Dormant(o))
	watchers := s.watchers[o.Namespace]
	if len(watchers) == 0 {
		p.ReportUnless(doubt, nil, o.Get("metadata", "namespace"),
			"Add "+o.Namespace+" to an operator's scopedNamespaces.",
			"%s is in a namespace that no Infisical operator lists, so it is never synced", o.ID)
		return
	}
	for _, path := range []string{
		"spec.infisicalAuthRef.namespace", "spec.targets.*.namespace",
		"spec.managedSecretReference.secretNamespace", "spec.managedKubeSecretReferences.*.secretNamespace",
	} {
		for _, namespace := range o.Select(path) {
			name := namespace.Text()
			reachable := slices.ContainsFunc(s.watchers[name], func(r *charts.Release) bool {
				return slices.Contains(watchers, r)
			})
			if name != "" && namespace.Known() && !reachable {
				p.ReportUnless(doubt, nil, namespace, "Add "+name+" to that operator's scopedNamespaces.",
					"%s needs the namespace %s, which its operator, %s, does not list", o.ID, name, watchers[0].ID)
			}
		}
	}
}
