package fluxbuild

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// A build is what kustomize makes of a recipe, before substitution.
type build struct {
	*recipe
	results []*result
	// complete is false if some results, or all, are lacking because of a problem or a gap.
	complete bool
	// broken lists the manifests that are built as if they were empty.
	broken []string
	// thinned holds the documents that remain of files from which a repeated object was taken.
	thinned map[string][]Value
	// reduced is set once the build lacks something that another part of it may need.
	reduced bool
	// spoiled holds tests for the objects that something which was taken out would have changed.
	spoiled []func(object Value) bool

	origins          func() map[int]string
	unmatchedPatches func() []patch
}

// A result is one object of a build.
type result struct {
	data map[string]any
	// file is where the object was read from, in the artifact. After kustomize it is empty, and index is its place
	// among what kustomize gave.
	file                 string
	index                int
	generated, encrypted bool
	// hasDollar saves most objects from the substitution.
	hasDollar bool
	lengths   nameLengths
}

func newBuild(a *artifact, r request) *build {
	b := &build{recipe: newRecipe(a, r)}
	b.origins, b.unmatchedPatches = sync.OnceValue(b.traceOrigins), sync.OnceValue(b.findUnmatchedPatches)
	if b.unbuildable {
		// A file that cannot be parsed is worth knowing of in the same run.
		b.problems = append(b.problems, b.brokenManifests()...)
		return b
	}
	// Flux applies nothing of a build with a missing or broken file, but the rest of it can still be checked.
	suspect := func(file string) bool { return mayExceedShapeLimits(b.text(file).content) }
	if len(b.leftOut) > 0 || slices.ContainsFunc(b.manifests, suspect) {
		b.problems = append(b.problems, b.brokenManifests()...)
	}
	err := b.attempt()
	if err != nil && b.broken == nil {
		if broken := b.brokenManifests(); len(broken) > 0 {
			b.problems = append(b.problems, broken...)
			err = b.attempt()
		}
	}
	err = b.salvage(err)
	b.problems = append(b.problems, b.lostDocuments()...)
	b.complete = err == nil && !b.failed() && len(b.gaps) == 0
	return b
}

// text returns a file of the artifact.
func (b *build) text(file string) *fileText { return b.artifact.checkout.read(b.artifact.files[file]) }

func (b *build) attempt() (err error) {
	if b.plain() {
		err = b.gather()
	} else {
		err = b.kustomize()
	}
	if err != nil {
		b.results = nil
	}
	return err
}

var resources = provider.NewDefaultDepProvider().GetResourceFactory()

// gather does what kustomize would for a plain recipe. Kustomize compares every object with every other, several times
// over, and this takes time in proportion to their number.
func (b *build) gather() (err error) {
	defer recoverFrom(&err)
	files, seen := b.fileSystem(nil), map[string]bool{}
	for _, file := range b.manifests {
		content, err := files.ReadFile(path.Join(mount, file))
		if err != nil {
			return err
		}
		found, err := readResources(content)
		if err != nil {
			return err
		}
		for _, r := range found {
			id := identity(r)
			if seen[id] {
				return fmt.Errorf("%s: %s", alreadyRegistered, idOf(r))
			}
			seen[id] = true
			if local, ok := r.GetAnnotations()[konfig.IgnoredByKustomizeAnnotation]; ok && local != "false" {
				continue
			}
			r.RemoveBuildAnnotations()
			if err := b.add(r, &result{file: file}); err != nil {
				return err
			}
		}
	}
	return nil
}

// readResources gives what kustomize's own reader would. That copies every map in case it merges another, so a file
// without anchors, lists of objects or mistakes is read here.
func readResources(content []byte) ([]*resource.Resource, error) {
	if mayHaveAliases(string(content)) || bytes.Contains(content, []byte("<<")) {
		return resources.SliceFromBytes(content)
	}
	nodes, err := (&kio.ByteReader{OmitReaderAnnotations: true, Reader: bytes.NewReader(content)}).Read()
	var found []*resource.Resource
	for _, node := range nodes {
		_, invalid := node.GetValidatedMetadata()
		hasEmptyItem, _ := node.HasNilEntryInList()
		if invalid != nil || hasEmptyItem || strings.HasSuffix(node.GetKind(), "List") {
			return resources.SliceFromBytes(content)
		}
		found = append(found, &resource.Resource{RNode: *node})
	}
	return found, err
}

func (b *build) kustomize() (err error) {
	found, done := b.inBatches()
	if !done {
		if found, err = b.run(nil); err != nil {
			return err
		}
	}
	for i, r := range found {
		if err := b.add(r, &result{index: i, generated: b.generates(r.GetKind(), r.GetName())}); err != nil {
			return err
		}
	}
	return nil
}

// generates reports whether one of the build's generators makes an object.
func (b *build) generates(kind, name string) bool {
	if kind != "ConfigMap" && kind != "Secret" {
		return false
	}
	return slices.ContainsFunc(b.layers, func(l *layer) bool {
		return slices.ContainsFunc(generatorsOf(&l.spec, kind), func(g types.GeneratorArgs) bool {
			sameName := g.Name == name || g.Name == hashSuffix.ReplaceAllString(name, "")
			return sameName || strings.Contains(name, g.Name) && b.renames()
		})
	})
}

// traceOrigins builds again, for the file of each result. Kustomize takes several times as long when it keeps track.
func (b *build) traceOrigins() map[int]string {
	found, _ := b.run(func(l *layer, spec *types.Kustomization) bool {
		spec.BuildMetadata = []string{types.OriginAnnotations}
		return l == b.top
	})
	files := map[int]string{}
	for i, r := range found {
		if origin, _ := r.GetOrigin(); origin != nil && origin.Path != "" {
			files[i] = path.Join(b.top.folder, origin.Path)
		}
	}
	return files
}

func (b *build) add(r *resource.Resource, made *result) error {
	var err error
	if made.data, err = decodeMap(r.YNode(), true); err != nil {
		return fmt.Errorf("%s %s: %w", r.GetKind(), r.GetName(), err)
	}
	if r.GetApiVersion() == "" {
		return fmt.Errorf("%s %s has no apiVersion", r.GetKind(), r.GetName())
	}
	if strings.HasPrefix(r.GetApiVersion(), "kustomize.config.k8s.io/") && r.GetKind() == types.KustomizationKind {
		return nil // Flux does not apply these
	}
	_, made.encrypted = made.data["sops"].(map[string]any)
	if made.encrypted {
		made.lengths = nameLengthsOf(Value{data: made.data})
		delete(made.data, "sops")
		withoutCiphertext(made.data)
	}
	made.hasDollar = containsString(made.data, "$")
	b.results = append(b.results, made)
	return nil
}

// kustomizeLock guards the OpenAPI schema, which kustomize keeps in a global.
var kustomizeLock sync.RWMutex

// run calls kustomize. edit, if not nil, may change a copy of each kustomization, and reports whether it did.
func (b *build) run(edit func(*layer, *types.Kustomization) bool) (found []*resource.Resource, err error) {
	files := b.fileSystem(edit)
	kustomizeLock.Lock()
	defer kustomizeLock.Unlock()
	defer recoverFrom(&err)
	if slices.ContainsFunc(b.layers, func(l *layer) bool { return len(l.spec.OpenAPI) > 0 }) {
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	options := &krusty.Options{
		Reorder:          krusty.ReorderOptionNone,
		LoadRestrictions: types.LoadRestrictionsNone,
		PluginConfig:     types.DisabledPluginConfig(),
	}
	built, err := krusty.MakeKustomizer(options).Run(files, path.Join(mount, b.top.folder))
	if err != nil {
		return nil, err
	}
	return built.Resources(), nil
}

func (b *build) fileSystem(edit func(*layer, *types.Kustomization) bool) buildFS {
	files := buildFS{filesys.MakeFsInMemory(), b.artifact, map[string][]byte{}}
	for file, documents := range b.thinned {
		files.replaced[file] = []byte{}
		for _, document := range documents {
			files.replaced[file] = fmt.Appendf(files.replaced[file], "---\n%s\n", toJSON(document.data))
		}
	}
	for _, file := range b.broken {
		files.replaced[file] = []byte{}
	}
	for _, l := range b.layers {
		spec := l.spec
		edited := edit != nil && edit(l, &spec)
		if edited || b.changed[l] {
			// This keeps a kustomization without entries from being refused as empty, and changes nothing.
			spec.MetaData = &types.ObjectMeta{Name: "edited"}
			files.replaced[l.file] = toJSON(spec)
		}
	}
	return files
}

// recoverFrom turns a panic into an error, as Flux does: some invalid manifests make kustomize panic.
func recoverFrom(err *error) {
	if reason := recover(); reason != nil {
		*err = errors.New(fmt.Sprint("kustomize gave up: ", reason))
	} else if *err != nil {
		// Some of kustomize's errors panic when asked for their text, which fmt survives.
		*err = errors.New(fmt.Sprint(*err))
	}
}

// toJSON is for data that was decoded from YAML or JSON. What JSON cannot hold, such as .inf, gives null.
func toJSON(data any) []byte {
	encoded, err := json.Marshal(data)
	if err != nil {
		return []byte("null")
	}
	return encoded
}
