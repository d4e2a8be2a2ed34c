package fluxbuild

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/croft/croft/internal/suggest"
)

// A layer is a folder's kustomization file.
type layer struct {
	folder, file string // in the artifact
	// document is the file, for positions. It is absent if Flux generates the file.
	document func() Value
	spec     types.Kustomization
	// problem is why kustomize cannot read the file.
	problem *Problem
	// via is the entry that leads to a recipe's copy of the layer. It is nil for the top.
	via *inclusion
}

// kustomizationFiles returns those of the names that kustomize knows which are in a folder.
func (a *artifact) kustomizationFiles(folder string) []string {
	var files []string
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if file := path.Join(folder, name); a.isFile(file) {
			files = append(files, file)
		}
	}
	return files
}

// layer returns nil for a folder without a kustomization file.
func (a *artifact) layer(folder string) *layer {
	a.mu.Lock()
	defer a.mu.Unlock()
	if l, ok := a.layers[folder]; ok {
		return l
	}
	files := a.kustomizationFiles(folder)
	if len(files) == 0 {
		return nil
	}
	source := a.files[files[0]]
	text, err := a.checkout.Text(source)
	l := &layer{folder: folder, file: files[0], document: func() Value {
		if documents, _ := a.checkout.Documents(source); len(documents) > 0 {
			return documents[0]
		}
		return text
	}}
	a.layers[folder] = l
	if len(files) > 1 {
		err = fmt.Errorf("the folder has %s too, and kustomize takes only one", path.Base(files[1]))
	}
	if err == nil {
		err = checkAliases(text.Text())
	}
	if err == nil {
		err = l.spec.Unmarshal([]byte(text.Text()))
	}
	if err != nil {
		l.problem = l.explain(a.checkout, source, err)
	}
	l.spec.FixKustomization()
	return l
}

var unknownField = regexp.MustCompile(`unknown field "(.*)"`)

var mistypedField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`cannot unmarshal (\w+).* into Go struct field \w*\.([\w.]+) of type (\S+)`)
})

// explainType words a field of the wrong type, given what it is in JSON, its path in Go and its type there.
func (p *Problem) explainType(found, field, wanted string) {
	words := map[string]string{
		"string": "a string", "number": "a number", "bool": "a boolean", "array": "a list", "object": "a map",
		"int": "a number", "int64": "a number", "types.PatchStrategicMerge": "a string",
	}
	if strings.HasPrefix(wanted, "[]") {
		wanted = "array"
	}
	// The path has embedded structs among its steps, and no indexes.
	steps := slices.DeleteFunc(strings.Split(field, "."), func(step string) bool {
		return step == "" || unicode.IsUpper(rune(step[0]))
	})
	places := []Value{p.At}
	for _, step := range steps {
		var next []Value
		for _, place := range places {
			for _, v := range place.Select(step) {
				next = append(append(next, v), v.Items()...)
			}
		}
		places = next
	}
	types := map[string][]Type{
		"string": {String}, "number": {Integer, Number}, "bool": {Boolean}, "array": {List}, "object": {Map},
	}
	field = strings.Join(steps, ".")
	if i := slices.IndexFunc(places, func(v Value) bool { return slices.Contains(types[found], v.Type()) }); i >= 0 {
		p.At, field = places[i], places[i].Path()
	}
	wanted, found = cmp.Or(words[wanted], "a map"), cmp.Or(words[found], found)
	p.Message = fmt.Sprintf("%s must be %s, but is %s", field, wanted, found)
	p.Fix = "Correct the value."
	if wanted == words["string"] {
		p.Fix += " A number or a boolean becomes a string in quotes."
	}
}

func (l *layer) explain(c *Checkout, source string, err error) *Problem {
	problem := &Problem{
		Kind:    BuildFailed,
		At:      l.document(),
		Message: "kustomize cannot read this file: " + lastCause(err),
		Fix:     "Correct the file.",
	}
	_, parseErr := c.Documents(source)
	if syntax, ok := errors.AsType[*SyntaxError](parseErr); ok {
		return syntaxProblem(syntax)
	}
	if match := mistypedField().FindStringSubmatch(err.Error()); match != nil {
		problem.explainType(match[1], match[2], match[3])
	}
	if strings.HasPrefix(problem.At.Path(), "patches[") && areStrings(l.document().Get("patches").Items()) {
		problem.Fix, problem.SinceKustomize5 = `Put "path:" before the name of each file.`, true
	}
	if match := unknownField.FindStringSubmatch(err.Error()); match != nil {
		var known []string
		for field := range reflect.TypeFor[types.Kustomization]().Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			known = append(known, name)
		}
		problem.Message = fmt.Sprintf("a kustomization has no field %q%s", match[1], suggest.Hint(match[1], known))
		problem.Fix = "Correct the field's name, or remove it."
		for _, pattern := range []string{"", "*.*.", "*.", "*.*.*."} {
			if found := problem.At.Select(pattern + match[1]); len(found) > 0 {
				problem.At = found[0]
				break
			}
		}
	}
	return problem
}

func areStrings(values []Value) bool {
	return !slices.ContainsFunc(values, func(v Value) bool { return v.Type() != String })
}

// A request is the part of a Flux Kustomization's spec that decides what kustomize builds.
type request struct {
	Path                    string
	TargetNamespace         string
	NamePrefix, NameSuffix  string
	Patches                 []types.Patch
	Images                  []types.Image
	Components              []string
	IgnoreMissingComponents bool
	BuildMetadata           []string
	// These two are from API versions before v1.
	PatchesStrategicMerge []any
	PatchesJSON6902       []struct {
		Target *types.Selector
		Patch  any
	}
}

// topLayer returns the kustomization that Flux writes at a request's path. Flux reads an existing file leniently and
// writes it again, so a field that would fail the build in any other folder is only dropped here.
func (a *artifact) topLayer(folder string, r request) (top *layer, dropped *Problem) {
	top = &layer{
		folder:   folder,
		file:     path.Join(folder, konfig.DefaultKustomizationFileName()),
		document: func() Value { return Value{} },
	}
	if own := a.layer(folder); own == nil {
		top.spec.Resources = a.scan(folder, folder)
	} else {
		*top = *own
		if own.problem != nil {
			var readable bool
			top.spec, readable = a.readLeniently(own)
			if !readable {
				return top, nil
			}
			top.problem, dropped = nil, droppedField(own.problem)
		}
	}
	spec := &top.spec
	spec.FixKustomization()
	overrides := map[*string]string{
		&spec.Namespace:  r.TargetNamespace,
		&spec.NamePrefix: r.NamePrefix,
		&spec.NameSuffix: r.NameSuffix,
	}
	for field, value := range overrides {
		if value != "" {
			*field = value
		}
	}
	spec.Patches = slices.Concat(spec.Patches, r.Patches)
	spec.Components = slices.Clone(spec.Components)
	for _, component := range r.Components {
		if !r.IgnoreMissingComponents || a.isFolder(path.Join(folder, component)) {
			spec.Components = append(spec.Components, component)
		}
	}
	spec.Images = slices.Clone(spec.Images)
	for _, image := range r.Images {
		spec.Images = withImage(spec.Images, image)
	}
	addLegacyPatches(spec, r)
	if len(r.BuildMetadata) > 0 {
		spec.BuildMetadata = r.BuildMetadata
	}
	return top, dropped
}

// readLeniently reads a layer's file as Flux does, without minding unknown fields, and reports whether it could.
func (a *artifact) readLeniently(l *layer) (spec types.Kustomization, ok bool) {
	text := a.checkout.read(a.files[l.file])
	if text.err != nil || len(a.kustomizationFiles(l.folder)) > 1 || checkAliases(text.content) != nil {
		return spec, false
	}
	err := sigsyaml.Unmarshal([]byte(text.content), &spec)
	return spec, err == nil
}

// droppedField turns kustomize's refusal of an unknown field into what happens under Flux. It is nil for any other.
func droppedField(refusal *Problem) *Problem {
	if !strings.Contains(refusal.Message, "has no field") {
		return nil
	}
	return &Problem{
		Kind:    Dropped,
		At:      refusal.At,
		Message: refusal.Message + "; Flux drops it here, but kustomize itself refuses the file",
		Fix:     refusal.Fix,
	}
}

func withImage(images []types.Image, image types.Image) []types.Image {
	i := slices.IndexFunc(images, func(other types.Image) bool { return other.Name == image.Name })
	if i < 0 {
		return append(images, image)
	}
	if image.NewName != "" {
		images[i].NewName = image.NewName
	}
	if image.NewTag != "" || image.Digest != "" {
		images[i].NewTag, images[i].Digest = image.NewTag, image.Digest
	}
	return images
}

//nolint:staticcheck // Flux still passes these deprecated fields on.
func addLegacyPatches(spec *types.Kustomization, r request) {
	for _, patch := range r.PatchesStrategicMerge {
		inline := types.PatchStrategicMerge(toJSON(patch))
		spec.PatchesStrategicMerge = append(slices.Clip(spec.PatchesStrategicMerge), inline)
	}
	for _, patch := range r.PatchesJSON6902 {
		inline := types.Patch{Patch: string(toJSON(patch.Patch)), Target: patch.Target}
		spec.PatchesJson6902 = append(slices.Clip(spec.PatchesJson6902), inline)
	}
}

// scan lists what Flux takes from a folder without a kustomization file. A folder whose contents cannot be known is
// listed whole, and so becomes a gap.
func (a *artifact) scan(folder, top string) []string {
	var entries []string
	for _, name := range a.list(folder) {
		if a.isFolder(name) && len(a.kustomizationFiles(name)) == 0 && a.opaque[name] == "" {
			entries = append(entries, a.scan(name, top)...)
		} else if a.isFolder(name) || IsYAML(name) {
			entries = append(entries, "./"+relative(name, top))
		}
	}
	return entries
}
