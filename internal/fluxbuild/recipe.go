package fluxbuild

import (
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/croft/croft/internal/suggest"
)

// maxRepeats bounds how often one build includes a folder again. Folders that include the next one twice could
// otherwise double the build at each level.
const maxRepeats = 2000

// A recipe is all that one build reads. Making it finds most mistakes with their lines, which kustomize's errors lack,
// and takes out whatever would make kustomize use the network.
type recipe struct {
	artifact *artifact
	top      *layer
	// layers are in the order that kustomize finishes them, which ends with the top. Some are copies without remote
	// entries.
	layers    []*layer
	changed   map[*layer]bool // the layers that differ from their files
	manifests []string        // the files of resources, in the artifact
	reads     []string        // every file, in the checkout
	patches   []patch
	// included has the entry for each of the manifests, and leftOut the manifests of folders that cannot be built.
	included []*inclusion
	leftOut  []string
	// targetNamespace is the request's.
	targetNamespace string

	problems []Problem
	gaps     []Gap
	// unbuildable is set if a problem or a gap leaves too little to build.
	unbuildable bool
	visited     map[string]bool
	repeats     int
}

func newRecipe(a *artifact, r request) *recipe {
	rec := &recipe{artifact: a, changed: map[*layer]bool{}, visited: map[string]bool{}}
	rec.targetNamespace = r.TargetNamespace
	// Flux keeps a path inside the artifact by dropping the steps that would leave it.
	folder := path.Join(".", path.Clean("/"+r.Path))
	at := func() Value { return inSpec.Get("path") }
	if why, ok := nearest(a.opaque, folder); ok {
		rec.gaps, rec.unbuildable = []Gap{{at(), fmt.Sprintf("%s cannot be read: %s", r.Path, why)}}, true
		return rec
	}
	if !a.isFolder(folder) {
		rec.missing(folder, r.Path, at)
		rec.unbuildable = true
		return rec
	}
	top, dropped := a.topLayer(folder, r)
	if dropped != nil {
		rec.problems = append(rec.problems, *dropped)
	}
	rec.top = rec.visit(top, nil, nil)
	if rec.top != nil {
		rec.changed[rec.top] = true
		own := len(top.spec.Patches) - len(r.Patches)
		for i := range rec.patches {
			if p := &rec.patches[i]; p.layer == rec.top && p.field == "patches" && p.index >= own {
				entry := inSpec.Get("patches").Index(p.index - own)
				p.entry = func() Value { return entry }
			}
		}
	}
	for _, p := range rec.patches {
		rec.checkInline(p.Patch.Patch, p.entry)
	}
	return rec
}

func (r *recipe) failed() bool {
	return slices.ContainsFunc(r.problems, func(p Problem) bool { return p.Kind != Dropped })
}

// visit follows a layer's entries, and returns the layer as it is to be built. above holds the folders that led to it.
func (r *recipe) visit(original *layer, via *inclusion, above []string) *layer {
	if source := r.artifact.files[original.file]; source != "" {
		r.reads = append(r.reads, source)
	}
	if original.problem != nil {
		problem := *original.problem
		// Flux reads the top file itself, and has never allowed for the old form.
		problem.SinceKustomize5 = problem.SinceKustomize5 && via != nil
		r.problems, r.unbuildable = append(r.problems, problem), true
		return nil
	}
	l := new(*original)
	l.via = via
	above = append(slices.Clip(above), l.folder)
	for _, field := range []struct {
		name    string
		entries *[]string
	}{
		{"resources", &l.spec.Resources}, {"components", &l.spec.Components},
		{"generators", &l.spec.Generators}, {"transformers", &l.spec.Transformers}, {"validators", &l.spec.Validators},
	} {
		usable := slices.DeleteFunc(slices.Clone(*field.entries), func(entry string) bool {
			if field.name == "resources" {
				return !r.includeApart(l, entry, above)
			}
			return !r.include(l, field.name, entry, above)
		})
		if len(usable) < len(*field.entries) {
			*field.entries, r.changed[l] = usable, true
		}
	}
	r.standInForDownloads(l)
	for _, entry := range inputsOf(&l.spec) {
		if entry == standIn {
			continue
		}
		if name, found := r.find(l, entry); found && r.artifact.isFile(name) {
			r.reads = append(r.reads, r.artifact.files[name])
		} else if !found {
			r.unbuildable = true
		}
	}
	r.patches = append(r.patches, patchesOf(l)...)
	r.layers = append(r.layers, l)
	return l
}

// includeApart is include for an entry of resources, which is left out if it has a mistake that stops a build, so that
// its neighbours can still be checked.
func (r *recipe) includeApart(l *layer, entry string, above []string) bool {
	if r.unbuildable {
		return r.include(l, "resources", entry, above)
	}
	manifests, layers, patches, problems := len(r.manifests), len(r.layers), len(r.patches), len(r.problems)
	stays := r.include(l, "resources", entry, above)
	if !r.unbuildable || len(r.problems) == problems || r.repeats > maxRepeats {
		return stays
	}
	r.leftOut = append(r.leftOut, r.manifests[manifests:]...)
	r.manifests, r.included = r.manifests[:manifests], r.included[:manifests]
	r.layers, r.patches, r.unbuildable = r.layers[:layers], r.patches[:patches], false
	return false
}

// include follows an entry that is a file of objects or a folder, and reports whether it can stay.
func (r *recipe) include(l *layer, field, entry string, above []string) bool {
	isPlugin := field != "resources" && field != "components"
	if isPlugin && strings.Contains(entry, "\n") {
		r.checkInline(entry, func() Value { return l.entry(entry) })
		r.checkPlugins(l.entry(entry))
		return true
	}
	name, found := r.find(l, entry)
	fail := func(message, fix string) {
		r.problems = append(r.problems, Problem{Kind: BuildFailed, At: l.entry(entry), Message: message, Fix: fix})
		r.unbuildable = true
	}
	manifests, reads, layers := len(r.manifests), len(r.reads), len(r.layers)
	via := &inclusion{l, field, entry, name}
	switch {
	case !found:
		return false
	case r.artifact.isFile(name) && field == "components":
		fail(entry+" is a file, but a component is a folder",
			"Name the folder that holds the component's kustomization.yaml.")
	case r.artifact.isFile(name):
		r.manifests, r.reads = append(r.manifests, name), append(r.reads, r.artifact.files[name])
		r.included = append(r.included, via)
	case slices.ContainsFunc(above, func(folder string) bool { return within(folder, name) }):
		fail(entry+" leads back to a folder that includes this one, or to one above it",
			"Remove the entry, or move what is shared to a folder of its own.")
	case r.artifact.layer(name) == nil:
		if why, hidden := r.artifact.whyHidden(path.Join(name, "kustomization.yaml")); hidden {
			r.hidden(path.Join(entry, "kustomization.yaml"), why, l.entry(entry))
			return false
		}
		fail(fmt.Sprintf("the folder %s has no kustomization.yaml; Flux generates one only at spec.path", entry),
			"Add one, or list the files.")
		r.problems[len(r.problems)-1].ofFiles = true
	case r.repeats >= maxRepeats:
		r.repeats++
		if r.repeats == maxRepeats+1 {
			const message = "the build includes folders again more than %d times, which is the most that croft builds"
			fail(fmt.Sprintf(message, maxRepeats), "Split it over several Kustomizations.")
		}
	default:
		if r.visited[name] {
			r.repeats++
		}
		r.visited[name] = true
		inner := r.visit(r.artifact.layer(name), via, above)
		if inner != nil && (inner.spec.Kind == types.ComponentKind) != (field == "components") {
			fail(fmt.Sprintf("%s is a %s, which cannot be listed under %s", entry, inner.spec.Kind, field),
				"List a Component under components, and a Kustomization under resources.")
		}
	}
	if isPlugin {
		for _, file := range r.reads[reads:] {
			text, _ := r.artifact.checkout.Text(file)
			r.checkPlugins(text)
		}
		if slices.ContainsFunc(r.layers[layers:], (*layer).rewrites) {
			r.gaps, r.unbuildable = append(r.gaps, Gap{l.entry(entry), rewrittenPluginReason}), true
		}
		r.manifests, r.included = r.manifests[:manifests], r.included[:manifests]
	}
	return true
}

// checkInline refuses a string that kustomize will parse, if its aliases cannot be expanded safely.
func (r *recipe) checkInline(text string, at func() Value) {
	if err := checkAliases(text); err != nil {
		r.problems = append(r.problems, Problem{
			Kind:    BuildFailed,
			At:      at(),
			Message: "the YAML cannot be read: " + err.Error(),
			Fix:     "Write it out without the aliases.",
		})
		r.unbuildable = true
	}
}

// find returns an entry's path in the artifact, or records why there is none.
func (r *recipe) find(l *layer, entry string) (string, bool) {
	name := path.Join(l.folder, entry)
	at := func() Value { return l.entry(entry) }
	why, opaque := nearest(r.artifact.opaque, name)
	switch {
	case remoteEntry.MatchString(entry):
		r.gaps = append(r.gaps, Gap{at(), remoteReason})
	case entry == "":
		r.problems = append(r.problems, Problem{
			Kind:    BuildFailed,
			At:      l.document().Get("resources"),
			Message: "an entry is empty",
			Fix:     "Remove its dash.",
		})
	case !Known(entry):
		r.gaps = append(r.gaps, Gap{at(), entry + " depends on an unknown variable"})
	case path.IsAbs(entry) || name == ".." || strings.HasPrefix(name, "../"):
		r.problems = append(r.problems, Problem{
			Kind:    BuildFailed,
			At:      at(),
			Message: entry + " is outside the repository",
			Fix:     "Use a relative path to something inside it.",
		})
	case opaque:
		r.gaps = append(r.gaps, Gap{at(), fmt.Sprintf("%s cannot be read: %s", entry, why)})
	case r.artifact.isFile(name) || r.artifact.isFolder(name):
		return name, true
	default:
		r.missing(name, entry, at)
	}
	return "", false
}

func (r *recipe) missing(name, entry string, at func() Value) {
	if why, hidden := r.artifact.whyHidden(name); hidden {
		r.hidden(entry, why, at())
		return
	}
	problem := Problem{
		Kind:    BuildFailed,
		At:      at(),
		Message: entry + " does not exist",
		Fix:     "Correct the path, or commit what is missing.",
		missing: name,
		ofFiles: true,
	}
	if r.artifact.isFile(name) {
		problem.Message, problem.Fix = entry+" is a file, but spec.path must be a folder", "Name the folder."
	} else if strings.Contains(entry, "${") {
		problem.Message += "; no variable is substituted in it"
		problem.Fix = "Flux substitutes after the build. " +
			"Choose the files with spec.path or spec.components, in a Kustomization whose parent has the variable."
	} else if other, ok := suggest.Closest(path.Base(name), r.artifact.folders[path.Dir(name)]); ok {
		problem.Message += fmt.Sprintf(" (did you mean %q?)", other)
		// Whatever other files the source may have, it has none that is named by a typo.
		problem.ofFiles = !suggest.IsTypo(path.Base(name), other)
	}
	r.problems = append(r.problems, problem)
}

func (r *recipe) hidden(entry, why string, at Value) {
	r.problems = append(r.problems, Problem{
		Kind:    NotInArtifact,
		At:      at,
		Message: fmt.Sprintf("%s is in the checkout but not in the artifact: %s", entry, why),
		Fix:     "Let the source include it, or put a real file in place of a link.",
	})
}

// entry returns the place where a layer names something. What is not in its file came from the Flux Kustomization.
func (l *layer) entry(entry string) Value {
	for _, v := range l.document().Strings(entry) {
		if _, file, _ := strings.Cut(v.Text(), "="); v.Text() == entry || file == entry {
			return v
		}
	}
	return inSpec.Get("components").with(entry)
}

// inputsOf lists the files that a kustomization reads, other than objects.
//
//nolint:staticcheck // Repositories still use the deprecated fields.
func inputsOf(spec *types.Kustomization) []string {
	files := slices.Concat(spec.Crds, spec.Configurations, []string{spec.OpenAPI["path"]})
	for _, p := range slices.Concat(spec.Patches, spec.PatchesJson6902) {
		files = append(files, p.Path)
	}
	for _, p := range spec.PatchesStrategicMerge {
		if !isInline(string(p)) {
			files = append(files, string(p))
		}
	}
	for _, replacement := range spec.Replacements {
		files = append(files, replacement.Path)
	}
	for _, generator := range append(generatorsOf(spec, "ConfigMap"), generatorsOf(spec, "Secret")...) {
		files = append(files, generator.EnvSources...)
		for _, source := range generator.FileSources {
			_, file := splitFileSource(source)
			files = append(files, file)
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return file == "" })
}

func isInline(patch string) bool {
	return strings.ContainsAny(patch, "\n{") && !download.MatchString(patch)
}

// generatorsOf lists a kustomization's generators of a kind, which is ConfigMap or Secret.
func generatorsOf(spec *types.Kustomization, kind string) []types.GeneratorArgs {
	var generators []types.GeneratorArgs
	if kind == "ConfigMap" {
		for _, generator := range spec.ConfigMapGenerator {
			generators = append(generators, generator.GeneratorArgs)
		}
		return generators
	}
	for _, generator := range spec.SecretGenerator {
		generators = append(generators, generator.GeneratorArgs)
	}
	return generators
}

func splitFileSource(source string) (key, file string) {
	if key, file, ok := strings.Cut(source, "="); ok {
		return key, file
	}
	return path.Base(source), source
}

// plain reports whether the build only gathers files, which needs none of kustomize's transformers.
func (r *recipe) plain() bool {
	return !slices.ContainsFunc(r.layers, func(l *layer) bool {
		rest := l.spec
		rest.TypeMeta, rest.MetaData, rest.Resources = types.TypeMeta{}, nil, nil
		if len(rest.Patches)+len(rest.Components)+len(rest.Images) == 0 {
			rest.Patches, rest.Components, rest.Images = nil, nil, nil
		}
		transforms := !reflect.DeepEqual(rest, types.Kustomization{})
		invalid := len(l.spec.EnforceFields()) > 0 || l != r.top && l.spec.CheckEmpty() != nil
		return transforms || invalid
	})
}
