package fluxbuild

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// A Problem is a mistake that shows while building.
type Problem struct {
	Kind         ProblemKind
	At           Value
	Message, Fix string
	// On is the object that a patch fails on, if that is known.
	On ID
	// Doubt says why Flux may not meet the problem.
	Doubt Doubt
	// IsRepeat is set if an object is in the build twice. Copies holds the files, if they are two.
	IsRepeat bool
	Copies   [2]string
	// SinceKustomize5 is set if earlier releases of kustomize accept what is refused.
	SinceKustomize5 bool

	// missing is the path in the artifact that does not exist, if that is the problem.
	missing string
	// ofFiles is set if the problem is a file that is missing, or a stray one that is no manifest.
	ofFiles bool
}

// A ProblemKind sorts problems.
type ProblemKind int

// The kinds of problem. Only after Dropped does the build go on.
const (
	BuildFailed ProblemKind = iota
	NotInArtifact
	Dropped
)

// A Gap is something that cannot be known offline.
type Gap struct {
	At     Value
	Reason string
}

// inSpec stands for the spec of whichever Flux Kustomization asks for a build. See [Kustomization.adopt].
var inSpec = Value{home: specHome{}}

type specHome struct{}

func (specHome) locate([]*step, spot) Position { return Position{} }

func syntaxProblem(err *SyntaxError) *Problem {
	at := Value{home: fileHome(err.At.File)}.Line(err.At.Line)
	return &Problem{
		Kind:    BuildFailed,
		At:      at,
		Message: "the YAML cannot be read: " + err.Reason,
		Fix:     "Correct the file.",
	}
}

// A diagnosis is what made a build fail.
type diagnosis struct {
	// problem is nil if the failure is a gap, or may be only the result of what the build lacks.
	problem *Problem
	// takeOut, if not nil, removes the cause from the build.
	takeOut func()
}

// diagnose finds the place that made a build fail, since kustomize's own error has no line, and often no file.
func (b *build) diagnose(err error) diagnosis {
	message := err.Error()
	failing := cmp.Or(b.layerNamedIn(message), b.top)
	var takeOut func()
	problem := &Problem{
		Kind:    BuildFailed,
		At:      failing.document(),
		Message: "kustomize fails: " + lastCause(err),
		Fix:     "Run kustomize build on the folder for the whole error.",
	}
	if !problem.At.Exists() {
		problem.At = inSpec.Get("path")
	}
	if in := separableEntry(failing); in != nil {
		takeOut = func() { b.leaveOut(in) }
	}
	if strings.Contains(message, "number of previous names") {
		// Kustomize keeps an object's earlier names in a list with commas, which a ciphertext has too.
		problem.Message = "kustomize cannot rename an object, or give it a namespace, while its name is encrypted"
		problem.Fix = "Encrypt only the data, with encrypted_regex: ^(data|stringData)$ in .sops.yaml."
		return diagnosis{problem, takeOut}
	}
	if g, ok := b.failingGenerator(); ok {
		problem.At, problem.Fix = g.entry(), "Correct its literals, files or envs."
		if g.kind == "Secret" {
			problem.Message = "the generator fails; kustomize's error is left out, since it may quote a secret"
		}
		return diagnosis{problem, func() { b.dropGenerator(g) }}
	}
	if i, ok := b.failingPatch(lastCause(err)); ok {
		switch p := b.patches[i]; {
		case !b.isIntact(p.layer):
			return diagnosis{takeOut: func() { b.dropPatch(i, false) }}
		case strings.Contains(p.text(b.artifact).Text(), ciphertextMark):
			const reason = "the patch is encrypted, and cannot be applied without the key"
			b.gaps = append(b.gaps, Gap{p.entry(), reason})
			return diagnosis{}
		default:
			problem := b.explainPatch(p, err)
			problem.On = b.refuserOf(i, lastCause(err))
			return diagnosis{problem, func() { b.dropPatch(i, true) }}
		}
	}
	if !b.isIntact(failing) {
		if b.failed() {
			return diagnosis{takeOut: takeOut}
		}
		reason := "it cannot be built without the entries that are left out: " + lastCause(err)
		b.gaps = append(b.gaps, Gap{b.gaps[0].At, reason})
		return diagnosis{}
	}
	if field, fix := b.blamedField(failing, message); field.Exists() {
		problem.At, problem.Fix = field, fix
	} else if field, o, ok := b.misshapenField(lastCause(err)); ok {
		problem.At, problem.Fix = field, "Give the field the shape that its kind has for it."
		takeOut = func() { b.leaveOutDocument(o) }
	}
	return diagnosis{problem, takeOut}
}

func (b *build) explainPatch(p patch, err error) *Problem {
	text := p.text(b.artifact)
	if _, err := text.Documents(); err != nil && text.home != inSpec.home {
		if syntax, ok := errors.AsType[*SyntaxError](err); ok {
			return syntaxProblem(syntax)
		}
	}
	problem := &Problem{
		Kind:    BuildFailed,
		At:      p.entry(),
		Message: "the patch fails: " + lastCause(err),
		Fix:     "Make the patch fit the object, or give it a target.",
	}
	needsTarget := p.field == "patchesJson6902" || strings.Contains(err.Error(), "must specify a target")
	if needsTarget && p.Target == nil {
		problem.Message = "the patch has no target, which a list of operations needs"
	} else if strings.Contains(err.Error(), "unable to parse") {
		problem.Message = "the patch is neither an object with a kind and a name, nor a list of operations"
	}
	return problem
}

// blamedField returns the part of a layer that an error's words point to, and how to mend it.
func (b *build) blamedField(l *layer, message string) (field Value, fix string) {
	says := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(message, part) })
	}
	switch document := l.document(); {
	case says("cannot merge or replace", "behavior must be merge or replace"):
		for _, g := range append(document.Select("configMapGenerator.*"), document.Select("secretGenerator.*")...) {
			if says(fmt.Sprintf("Name:%q", g.Get("name").Text())) {
				field = g
			}
		}
		if !says("cannot merge or replace") {
			return field, "Rename one of the two, or set behavior to merge or replace."
		}
		return field, "Set behavior to merge or replace only where a base makes an object of that name and namespace."
	case says(namespaceConflict):
		return document.Get("namespace"), "Remove this line, or rename one of the objects that it makes the same."
	case says("replacement", "nothing selected by", "multiple matches for selector", "target must specify"):
		return document.Get("replacements"), "Make each replacement's source and targets fit the objects."
	case says("var '", "for var "):
		// These are resolved at the top, whichever layer has them.
		for _, other := range b.layers {
			for _, name := range other.document().Select("vars.*.name") {
				if says("{"+name.Text()+" ", "'"+name.Text()+"'") {
					field = name
				}
			}
		}
		return field, "Make the var name one object, and a field that it has."
	case says("does not match a config with the following GVK"):
		return document.Get("replicas"), "Name a workload that is in this build."
	case says("--enable-helm"):
		return document.Get("helmCharts"), "Flux never lets kustomize render a chart. Use a HelmRelease."
	case says("external plugins disabled"):
		return firstOf(document, "transformers", "generators", "validators"), "Flux runs only kustomize's own plugins."
	}
	return Value{}, ""
}

func firstOf(document Value, keys ...string) Value {
	for _, key := range keys {
		if document.Get(key).Exists() {
			return document.Get(key)
		}
	}
	return Value{}
}

// misshapenField finds the field of an object through which kustomize could not walk.
func (b *build) misshapenField(cause string) (Value, occurrence, bool) {
	_, rest, _ := strings.Cut(cause, "considering field '")
	steps, rest, _ := strings.Cut(rest, "' of object ")
	object, _, _ := strings.Cut(rest, ": ")
	kind, name, _ := strings.Cut(object, " ")
	for _, in := range b.included {
		for i, document := range b.documentsLeftIn(in.name) {
			o := occurrence{document, in.name, i, in.chain()}
			if document.Get("kind").Text() != kind || o.name().Text() != path.Base(name) {
				continue
			}
			for step := range strings.SplitSeq(strings.ReplaceAll(steps, "[]", ""), "/") {
				if found := append(document.Select(step), document.Select("*."+step)...); len(found) > 0 {
					document = found[0]
				}
			}
			return document, o, true
		}
	}
	return Value{}, occurrence{}, false
}

// brokenManifests reports each file that cannot be read as Kubernetes objects, and leaves it out from then on.
func (b *build) brokenManifests() []Problem {
	var problems []Problem
	known := len(b.broken)
	for _, file := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.manifests, b.leftOut)))) {
		documents, err := b.text(file).documents()
		if syntax, ok := errors.AsType[*SyntaxError](err); ok {
			problems, b.broken = append(problems, *syntaxProblem(syntax)), append(b.broken, file)
			continue
		}
		for _, document := range documents {
			if problem := checkManifest(document); problem != nil {
				problems, b.broken = append(problems, *problem), append(b.broken, file)
				break
			}
		}
	}
	return b.foldStrays(problems, b.broken[known:])
}

func checkManifest(document Value) *Problem {
	kind := document.Get("kind").Text()
	if document.Type() == Map && len(document.Keys()) == 0 {
		return nil
	}
	if strings.HasSuffix(kind, "List") {
		for _, item := range document.Get("items").Items() {
			if item.Get("metadata", "name").Text() == "" && !strings.HasSuffix(item.Get("kind").Text(), "List") {
				const message = "this item of the list has no metadata.name"
				return &Problem{Kind: BuildFailed, At: item, Message: message, Fix: "Complete it."}
			}
		}
		return nil
	}
	var lacks []string
	for _, field := range []Value{document.Get("apiVersion"), document.Get("kind"), document.Get("metadata", "name")} {
		if field.Text() == "" {
			lacks = append(lacks, field.Path())
		}
	}
	if len(lacks) > 0 {
		return &Problem{
			Kind:    BuildFailed,
			At:      document,
			Message: "this is built as a Kubernetes object, but has no " + strings.Join(lacks, ", "),
			Fix: "Complete it. If it is no manifest, list the real ones in a kustomization.yaml, " +
				"or hide it with .sourceignore.",
			ofFiles: len(lacks) > 1,
		}
	}
	home := document.home.(*textHome)
	if _, err := decodeNode(home.top, true); err != nil {
		if mistake, ok := errors.AsType[*lineError](err); ok {
			return syntaxProblem(&SyntaxError{home.text.Line(mistake.line).Position(), mistake.reason, mistake.line})
		}
	}
	return nil
}

// A listedGenerator is an entry of a layer's configMapGenerator or secretGenerator.
type listedGenerator struct {
	layer *layer
	kind  string
	index int
}

func (g listedGenerator) entry() Value {
	field := map[string]string{"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}[g.kind]
	return g.layer.document().Get(field).Index(g.index)
}

// dropGenerator empties a generator, which keeps the places of the others, and disregards what it makes.
func (b *build) dropGenerator(g listedGenerator) {
	spec := &g.layer.spec
	spec.ConfigMapGenerator = slices.Clone(spec.ConfigMapGenerator)
	spec.SecretGenerator = slices.Clone(spec.SecretGenerator)
	var args *types.GeneratorArgs
	if g.kind == "ConfigMap" {
		args = &spec.ConfigMapGenerator[g.index].GeneratorArgs
	} else {
		args = &spec.SecretGenerator[g.index].GeneratorArgs
	}
	args.KvPairSources, args.Name = types.KvPairSources{}, cmp.Or(args.Name, "unnamed-generator")
	b.changed[g.layer] = true
	b.spoiled = append(b.spoiled, func(object Value) bool {
		return object.Get("kind").Text() == g.kind && strings.Contains(object.Get("metadata", "name").Text(), args.Name)
	})
}

// failingGenerator finds a generator that fails on its own.
func (b *build) failingGenerator() (listedGenerator, bool) {
	for _, l := range b.layers {
		for _, kind := range []string{"ConfigMap", "Secret"} {
			for i, args := range generatorsOf(&l.spec, kind) {
				args.Behavior = ""
				alone := &layer{
					folder: l.folder,
					file:   l.file,
					spec:   types.Kustomization{ConfigMapGenerator: []types.ConfigMapArgs{{GeneratorArgs: args}}},
				}
				trial := &build{recipe: &recipe{
					artifact: b.artifact,
					top:      alone,
					layers:   []*layer{alone},
					changed:  map[*layer]bool{alone: true},
				}}
				if _, err := trial.run(nil); err != nil {
					return listedGenerator{l, kind, i}, true
				}
			}
		}
	}
	return listedGenerator{}, false
}

// failingPatch builds with fewer and fewer patches, to find the first with which the build fails for a cause.
func (b *build) failingPatch(cause string) (index int, found bool) {
	failsWith := func(count int) bool {
		_, err := b.run(func(l *layer, spec *types.Kustomization) bool {
			return dropPatches(l, spec, b.patches[count:])
		})
		return err != nil && lastCause(err) == cause
	}
	if len(b.patches) == 0 || failsWith(0) {
		return 0, false
	}
	good, bad := 0, len(b.patches)
	for bad-good > 1 {
		if middle := (good + bad) / 2; failsWith(middle) {
			bad = middle
		} else {
			good = middle
		}
	}
	return bad - 1, true
}

// layerNamedIn returns the innermost layer that an error passed through.
func (b *build) layerNamedIn(message string) *layer {
	for _, l := range b.layers {
		if l != b.top && strings.Contains(message, mount+"/"+l.folder+"'") {
			return l
		}
	}
	return nil
}
