package fluxbuild

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// A Problem is a mistake that shows while building.
type Problem struct {
	Kind         ProblemKind
	At           Value
	Message, Fix string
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

const alreadyRegistered = "may not add resource with an already registered id"

// diagnose finds the place that made a build fail. Kustomize's own error has no line, and often no file.
func (b *build) diagnose(err error) {
	if len(b.gaps) > 0 {
		reason := "it cannot be built without the entries that are left out: " + lastCause(err)
		b.gaps = append(b.gaps, Gap{b.gaps[0].At, reason})
		return
	}
	problem := Problem{
		Kind:    BuildFailed,
		At:      b.top.document(),
		Message: "kustomize fails: " + lastCause(err),
		Fix:     "Run kustomize build on the folder for the whole error.",
	}
	if !problem.At.Exists() {
		problem.At = inSpec.Get("path")
	}
	if strings.Contains(err.Error(), "number of previous names") {
		// Kustomize keeps an object's earlier names in a list with commas, which a ciphertext has too.
		problem.Message = "kustomize cannot rename an object, or give it a namespace, while its name is encrypted"
		problem.Fix = "Encrypt only the data, with encrypted_regex: ^(data|stringData)$ in .sops.yaml."
	} else if generator, ok := b.failingGenerator(); ok {
		problem.At, problem.Fix = generator, "Correct its literals, files or envs."
		if strings.HasPrefix(generator.Path(), "secretGenerator") {
			problem.Message = "the generator fails; kustomize's error is left out, since it may quote a secret"
		}
	} else if i, ok := b.failingPatch(); ok {
		culprit := b.patches[i]
		text := culprit.text(b.artifact)
		if strings.Contains(text.Text(), ciphertextMark) {
			const reason = "the patch is encrypted, and cannot be applied without the key"
			b.gaps = append(b.gaps, Gap{culprit.entry(), reason})
			return
		}
		problem.At = culprit.entry()
		problem.Message = "the patch fails: " + lastCause(err)
		problem.Fix = "Make the patch fit the object, or give it a target."
		if strings.Contains(err.Error(), "unable to parse") {
			problem.Message = "the patch is neither an object with a kind and a name, nor a list of operations"
		}
		if _, err := text.Documents(); err != nil && text.home != inSpec.home {
			if syntax, ok := errors.AsType[*SyntaxError](err); ok {
				problem = *syntaxProblem(syntax)
			}
		}
	} else if twice := b.repeatedObject(err.Error()); twice != nil {
		problem = *twice
	} else if l := b.layerNamedIn(err.Error()); l != nil {
		problem.At = l.document()
	}
	b.problems = append(b.problems, problem)
}

// brokenManifests reports each file that cannot be read as Kubernetes objects, and leaves it out from then on.
func (b *build) brokenManifests() []Problem {
	var problems []Problem
	for _, file := range slices.Compact(slices.Sorted(slices.Values(b.manifests))) {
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
	return problems
}

func checkManifest(document Value) *Problem {
	kind := document.Get("kind").Text()
	if document.Type() == Map && len(document.Keys()) == 0 || strings.HasSuffix(kind, "List") {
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

// failingGenerator finds a generator that fails on its own.
func (b *build) failingGenerator() (Value, bool) {
	for _, l := range b.layers {
		for field, kind := range map[string]string{"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"} {
			for i, generator := range generatorsOf(&l.spec, kind) {
				generator.Behavior = ""
				alone := &layer{
					folder: l.folder,
					file:   l.file,
					spec:   types.Kustomization{ConfigMapGenerator: []types.ConfigMapArgs{{GeneratorArgs: generator}}},
				}
				trial := &build{recipe: &recipe{
					artifact: b.artifact,
					top:      alone,
					layers:   []*layer{alone},
					changed:  map[*layer]bool{alone: true},
				}}
				if _, err := trial.run(nil); err != nil {
					return l.document().Get(field).Index(i), true
				}
			}
		}
	}
	return Value{}, false
}

// failingPatch builds with fewer and fewer patches, to find the first with which the build fails.
func (b *build) failingPatch() (index int, found bool) {
	failsWith := func(count int) bool {
		_, err := b.run(func(l *layer, spec *types.Kustomization) bool {
			return dropPatches(l, spec, b.patches[count:])
		})
		return err != nil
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

var repeatedID = regexp.MustCompile(`(?:` + alreadyRegistered + `: |ID conflict: \[.*?)` +
	`(\w+)\.v\w+\.[^/]+/(.+)\.[^.\s]+$`)

func (b *build) repeatedObject(message string) *Problem {
	match := repeatedID.FindStringSubmatch(strings.TrimRight(message, `"\`))
	if match == nil {
		return nil
	}
	var copies []Value
	for _, file := range b.manifests {
		for _, document := range b.documentsIn(file) {
			if document.Get("kind").Text() == match[1] && document.Get("metadata", "name").Text() == match[2] {
				copies = append(copies, document.Get("metadata", "name"))
			}
		}
	}
	if len(copies) < 2 {
		return nil
	}
	message = fmt.Sprintf("%s %s is in the build twice; the other is at %s", match[1], match[2], copies[0].Position())
	if copies[0].Position() == copies[len(copies)-1].Position() {
		message = fmt.Sprintf("%s %s is in the build twice, because this file is included twice", match[1], match[2])
	}
	return &Problem{
		Kind:    BuildFailed,
		At:      copies[len(copies)-1],
		Message: message,
		Fix:     "Remove or rename one of them.",
	}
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

// wrapping is what kustomize adds to an error for each folder that it passes through.
var wrapping = regexp.MustCompile(
	`(?s)^.*(?:recursed (?:accumulation of|merging from) path|couldn't make target for path) '[^']*': |` +
		`^invalid Kustomization: (?:json: )?`)

func lastCause(err error) string {
	const limit = 400
	cause := wrapping.ReplaceAllString(err.Error(), "")
	cause = strings.Join(strings.Fields(strings.ReplaceAll(strings.TrimRight(cause, `"\`), mount+"/", "")), " ")
	if len(cause) > limit {
		cause = strings.ToValidUTF8(cause[:limit/2]+" … "+cause[len(cause)-limit/2:], "")
	}
	return cause
}
