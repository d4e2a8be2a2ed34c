package fluxbuild

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// locate finds a field in the object's own document, or in the patch or the generator's input that set it.
func (o *Object) locate(steps []*step, at spot) Position {
	if o.chart != nil {
		source, _ := o.chart.find(o, steps, at)
		return source.Position()
	}
	if o.result == nil {
		return follow(o.written, o.written, steps).in(at).Position()
	}
	built := Value{data: o.result.data}
	origin := o.origin()
	if input, ok := o.generatorInput(steps); ok {
		if at.line == 0 {
			at = input.spot
		} else if input.spot.line > 0 {
			at.line += input.spot.line - 1
		}
		return input.in(at).Position()
	}
	best := follow(origin, built, steps)
	if best.exact(steps) {
		return best.in(at).Position()
	}
	for _, p := range slices.Backward(o.Owner.build.patches) {
		for _, found := range o.inPatch(p, origin, steps) {
			if found.exact(steps) {
				return found.in(at).Position()
			}
			if found.depth > best.depth && found.depth > 2 {
				best = found
			}
		}
	}
	if best.depth < len(steps) {
		at = spot{}
	}
	return best.in(at).Position()
}

func (v Value) in(at spot) Value {
	v.spot = at
	return v
}

// A trail is how far a path could be followed in a document.
type trail struct {
	Value
	depth int
	built Value // the same place in the built object
}

// exact reports whether the whole path is there, with the value that was built.
func (t trail) exact(steps []*step) bool {
	return t.depth == len(steps) && (t.Type() == Map || t.Type() == List || t.Text() == t.built.Text())
}

// follow takes steps through a document, as far as it has them. Patches reorder lists, so items are found by what they
// hold.
func follow(document, built Value, steps []*step) trail {
	t := trail{document, 0, built}
	for _, s := range steps {
		next := trail{t.Get(s.key), t.depth + 1, t.built.Get(s.key)}
		if s.index >= 0 {
			next.built = t.built.Index(s.index)
			next.Value = sameItem(t.Value, next.built, s.index)
		}
		if fields, _ := t.data.(map[string]any); !next.Exists() {
			if _, isNull := fields[s.key]; !isNull {
				break
			}
		}
		t = next
	}
	return t
}

func sameItem(list, wanted Value, index int) Value {
	if list.Index(index).Equal(wanted) {
		return list.Index(index)
	}
	items := list.Items()
	if i := slices.IndexFunc(items, wanted.Equal); i >= 0 {
		return items[i]
	}
	for _, key := range []string{"name", "mountPath", "containerPort", "port"} {
		if id := wanted.Get(key); id.Exists() {
			// Kustomize may have added a prefix or a hash to a name.
			for _, fits := range []func(a, b string) bool{strings.EqualFold, strings.Contains} {
				named := func(item Value) bool {
					return item.Get(key).Exists() && fits(id.Text(), item.Get(key).Text())
				}
				if i := slices.IndexFunc(items, named); i >= 0 {
					return items[i]
				}
			}
			if list.Index(index).Get(key).Exists() && len(items) > 1 {
				return Value{}
			}
		}
	}
	return list.Index(index)
}

// documentsIn returns the objects in a file of the artifact, with those inside a List.
func (b *build) documentsIn(file string) []Value {
	documents, _ := b.text(file).documents()
	var objects []Value
	for _, document := range documents {
		if items := document.Get("items"); strings.HasSuffix(document.Get("kind").Text(), "List") && items.Exists() {
			objects = append(objects, items.Items()...)
		} else {
			objects = append(objects, document)
		}
	}
	return objects
}

// namesakesIn returns those of a file's objects that have the kind and the name of one.
func (b *build) namesakesIn(file string, object Value) []Value {
	key := func(v Value) [2]string { return [2]string{v.Get("kind").Text(), v.Get("metadata", "name").Text()} }
	text := b.text(file)
	text.indexed.Do(func() {
		text.objects = map[[2]string][]Value{}
		for _, document := range b.documentsIn(file) {
			text.objects[key(document)] = append(text.objects[key(document)], document)
		}
	})
	return text.objects[key(object)]
}

// origin returns the document, or the generator's entry, that the object started as.
func (o *Object) origin() Value {
	b := o.Owner.build
	if entries := o.generatorEntries(); len(entries) > 0 && !entries[0].Get("behavior").Exists() {
		return entries[0].Value
	}
	if o.result.file != "" {
		document, _ := o.likeliestIn([]string{o.result.file})
		return document
	}
	document, sure := o.likeliestIn(b.manifests)
	if !sure {
		if file := b.origins()[o.result.index]; file != "" {
			document, _ = o.likeliestIn([]string{file})
		}
	}
	return document
}

// likeliestIn returns the document that is most like the object, and whether it alone has the same kind and name.
func (o *Object) likeliestIn(files []string) (best Value, sure bool) {
	b, built := o.Owner.build, o.AsBuilt()
	name := built.Get("metadata", "name").Text()
	var candidates []Value
	for _, file := range files {
		candidates = append(candidates, b.namesakesIn(file, built)...)
	}
	sure = len(candidates) == 1 && !b.renames()
	if candidates == nil {
		for _, file := range files {
			candidates = append(candidates, b.documentsIn(file)...)
		}
	}
	best, bestScore := o.Owner.Spec().Get("path"), -1
	for _, document := range candidates {
		own, sameKind := document.Get("metadata", "name").Text(), document.Get("kind").Equal(built.Get("kind"))
		score := 0
		// Each likeness outweighs all those before it.
		likenesses := []bool{
			document.Get("metadata", "namespace").Equal(built.Get("metadata", "namespace")),
			strings.Contains(name, own),
			name == own,
			sameKind,
		}
		for weight, holds := range likenesses {
			if holds {
				score += 1 << weight
			}
		}
		if score > bestScore {
			best, bestScore = document, score
		}
	}
	return best, sure
}

// inPatch follows a path through each part of a patch that is for this object.
func (o *Object) inPatch(p patch, origin Value, steps []*step) []trail {
	built := Value{data: o.result.data}
	names := []string{built.Get("metadata", "name").Text(), origin.Get("metadata", "name").Text()}
	if p.Target != nil && !p.selects(built, names...) {
		return nil
	}
	var trails []trail
	documents, _ := o.Owner.adopt(p.text(o.Owner.build.artifact)).Documents()
	for _, document := range documents {
		sameKind := document.Get("kind").Equal(built.Get("kind"))
		sameName := slices.Contains(names, document.Get("metadata", "name").Text())
		if p.Target != nil || sameKind && sameName {
			trails = append(trails, follow(document, built, steps))
		}
		for _, operation := range slices.Backward(document.Items()) {
			if depth, ok := pointsAlong(operation.Get("path").Text(), steps); ok && operation.Get("value").Exists() {
				t := follow(operation.Get("value"), follow(built, built, steps[:depth]).Value, steps[depth:])
				t.depth += depth
				trails = append(trails, t)
			}
		}
	}
	return trails
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// pointsAlong reports whether a JSON pointer leads part of the way along a path, and how far.
func pointsAlong(pointer string, steps []*step) (int, bool) {
	parts := strings.Split(strings.TrimPrefix(pointer, "/"), "/")
	if len(parts) > len(steps) {
		return 0, false
	}
	for i, part := range parts {
		if !steps[i].matches(part) {
			return 0, false
		}
	}
	return len(parts), true
}

// matches reports whether one part of a JSON pointer takes this step. "-" stands for any item of a list.
func (s *step) matches(part string) bool {
	if s.index < 0 {
		return pointerEscapes.Replace(part) == s.key
	}
	return part == "-" || part == strconv.Itoa(s.index)
}

type generatorEntry struct {
	Value
	layer *layer
}

// generatorEntries returns the entries that made a generated object or merged into it, the first one first.
func (o *Object) generatorEntries() []generatorEntry {
	field := map[string]string{"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}[o.Kind]
	if !o.result.generated {
		return nil
	}
	name := Value{data: o.result.data}.Get("metadata", "name").Text()
	var entries []generatorEntry
	longest := 0
	for _, l := range o.Owner.build.layers {
		if len(l.spec.ConfigMapGenerator)+len(l.spec.SecretGenerator) == 0 {
			continue
		}
		for _, entry := range l.document().Get(field).Items() {
			own := entry.Get("name").Text()
			if !strings.Contains(name, own) || len(own) < longest {
				continue
			}
			if len(own) > longest {
				entries, longest = nil, len(own)
			}
			entries = append(entries, generatorEntry{entry, l})
		}
	}
	return entries
}

// generatorInput finds the file, the line of a file or the literal behind a key of a generated object.
func (o *Object) generatorInput(steps []*step) (Value, bool) {
	if len(steps) != 2 || steps[0].key != "data" && steps[0].key != "binaryData" {
		return Value{}, false
	}
	a, key := o.Owner.build.artifact, steps[1].key
	for _, entry := range slices.Backward(o.generatorEntries()) {
		text := func(file string) Value {
			v, _ := a.checkout.Text(a.files[path.Join(entry.layer.folder, file)])
			return v
		}
		for _, source := range entry.Get("files").Items() {
			if own, file := splitFileSource(source.Text()); own == key {
				return text(file), true
			}
		}
		for _, literal := range entry.Get("literals").Items() {
			if strings.HasPrefix(literal.Text(), key+"=") {
				return literal, true
			}
		}
		if line, found := o.envLine(entry, key); found {
			return line, true
		}
	}
	return Value{}, false
}

// envLine finds the line that gives a key in a generator's env files. A line without an equals sign is all key.
func (o *Object) envLine(entry generatorEntry, key string) (Value, bool) {
	a := o.Owner.build.artifact
	for _, file := range append(entry.Select("envs.*"), entry.Select("env")...) {
		lines, _ := a.checkout.Text(a.files[path.Join(entry.layer.folder, file.Text())])
		for i, line := range strings.Split(lines.Text(), "\n") {
			if name, _, _ := strings.Cut(line, "="); strings.TrimSpace(name) == strings.TrimSpace(key) {
				return lines.Line(i + 1), true
			}
		}
	}
	return Value{}, false
}

// FromEnvFile reports whether a generator made a field of the object's data from a line of an env file.
func (o *Object) FromEnvFile(field Value) bool {
	return o.Generated() && slices.ContainsFunc(o.generatorEntries(), func(entry generatorEntry) bool {
		line, found := o.envLine(entry, field.Key())
		return found && line.Position() == field.Position()
	})
}
