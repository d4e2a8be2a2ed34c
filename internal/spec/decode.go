package spec

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/suggest"
)

// extensionPrefix starts each key at the top of the file that is only there to hold anchors.
const extensionPrefix = "x-"

// A decoder fills Go values from an expanded tree, and goes on past mistakes.
type decoder struct {
	*ledger
	lines []string
}

// decode sets out from n, unless n fails as a whole.
func (d *decoder) decode(sh *shape, n *yaml.Node, at Path, out reflect.Value) {
	value := reflect.New(sh.typ).Elem()
	if !d.failed[at.id()] {
		d.fill(sh, n, at, value)
	}
	if !d.failed[at.id()] {
		out.Set(value)
	}
}

func (d *decoder) fill(sh *shape, n *yaml.Node, at Path, out reflect.Value) {
	if form := composeValue(at, n); form != "" {
		d.fail(at, "this is how a compose file says it; write %s", form)
		return
	}
	if sh.short != nil && n.Kind == yaml.ScalarNode {
		short := reflect.New(sh.short.typ).Elem()
		d.fill(sh.short, n, at, short)
		out.Set(sh.lengthen.Call([]reflect.Value{short})[0])
		return
	}
	if out.Kind() == reflect.Pointer {
		out.Set(reflect.New(sh.typ.Elem()))
		out = out.Elem()
	}
	if sh.single && isSoleItem(sh.item, n) {
		n = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{n}}
	}
	if !d.hasKind(sh, n, at) {
		return
	}
	switch sh.kind {
	case structKind:
		d.fillStruct(sh, n, at, out)
	case mapKind:
		d.fillMap(sh, n, at, out)
	case listKind:
		d.fillList(sh, n, at, out)
	case freeKind:
		d.fillFree(sh, n, at, out)
	default:
		d.fillScalar(sh, n, at, out)
	}
}

// isSoleItem reports whether n is an item of a list rather than the list.
func isSoleItem(item *shape, n *yaml.Node) bool {
	if item.kind == listKind {
		return n.Kind == yaml.SequenceNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.ScalarNode
	}
	return n.Kind == yaml.ScalarNode && !isNull(n)
}

// hasKind reports whether n is the right kind of node, and fails it otherwise.
func (d *decoder) hasKind(sh *shape, n *yaml.Node, at Path) bool {
	want := yaml.ScalarNode
	switch sh.kind {
	case listKind:
		want = yaml.SequenceNode
	case structKind, mapKind, freeKind:
		want = yaml.MappingNode
	default:
	}
	switch {
	case isNull(n) && sh.isSection():
		return true
	case isNull(n) && sh.isFreeText():
		d.fail(at, `has no value; write "" for an empty one, and put null, ~ or text that starts with # in quotes`)
	case isNull(n):
		d.fail(at, "has no value; expected %s", sh.what())
	case n.Kind == want:
		return true
	case want == yaml.SequenceNode && n.Kind == yaml.ScalarNode:
		d.fail(at, "expected a list, as in [a, b], not a single value")
	case sh.isFreeText():
		d.fail(at, `expected %s, not %s; if this is meant as text, put it in quotes or after "|"`, sh.what(), kindOf(n))
	default:
		d.fail(at, "expected %s, not %s", sh.what(), kindOf(n))
	}
	return false
}

func (d *decoder) fillStruct(sh *shape, n *yaml.Node, at Path, out reflect.Value) {
	d.setDefaults(sh, out)
	var unknown []*yaml.Node
	for name, value := range pairs(n) {
		k := sh.key(name.Value)
		if len(at) == 0 && strings.HasPrefix(name.Value, extensionPrefix) {
			continue
		}
		if k == nil {
			unknown = append(unknown, name)
			continue
		}
		// A section whose content is commented out is not there.
		if isNull(value) && k.isSection() && !k.required {
			continue
		}
		d.places[at.with(k.name).id()] = placeOf(name)
		d.decode(k.shape, value, at.with(k.name), out.FieldByIndex(k.index))
	}
	for _, name := range unknown {
		d.unknownKey(sh, name, at)
	}
	for _, k := range sh.keys {
		if k.required && !d.written(at.with(k.name)) {
			d.fail(at.with(k.name), "is missing; expected %s", k.what())
		}
	}
}

// unknownKey reports a key that sh lacks. The key that it was probably meant to be is then not missing as well.
func (d *decoder) unknownKey(sh *shape, name *yaml.Node, at Path) {
	meant, near := suggest.Closest(name.Value, sh.keyNames())
	hint := suggest.Hint(name.Value, sh.keyNames())
	switch word, isCompose := composeKey(sh, name.Value); {
	case isCompose:
		meant, hint = word.meant, ", though a compose file has it; "+word.hint
	case !near && len(sh.keys) == 1:
		meant, hint = sh.keys[0].name, "; expected "+sh.whatKeys()
	case hint == "":
		hint = `; "croft schema" lists the keys`
	}
	d.report(placeOf(name), at.with(name.Value), "unknown key%s", hint)
	if meant != "" && !d.written(at.with(meant)) {
		d.discard(at.with(meant))
	}
}

// setDefaults decodes the declared defaults, as if they were written in a file of their own.
func (d *decoder) setDefaults(sh *shape, out reflect.Value) {
	for _, k := range sh.keys {
		switch {
		case k.fallback != "":
			own := decoder{ledger: newLedger()}
			own.decode(k.shape, &yaml.Node{Kind: yaml.ScalarNode, Value: k.fallback}, nil, out.FieldByIndex(k.index))
		case k.kind == structKind && k.typ.Kind() != reflect.Pointer:
			d.setDefaults(k.shape, out.FieldByIndex(k.index))
		}
	}
}

func (d *decoder) fillMap(sh *shape, n *yaml.Node, at Path, out reflect.Value) {
	if len(n.Content) == 0 {
		d.checkEmpty(sh, at)
		return
	}
	out.Set(reflect.MakeMap(sh.typ))
	var names []string
	for name, value := range pairs(n) {
		at := at.with(name.Value)
		d.places[at.id()] = placeOf(name)
		names = append(names, name.Value)
		// An entry with a bad name is kept, so that its content is checked and others can still refer to it.
		if _, err := sh.names.read(name.Value); err != nil {
			d.report(placeOf(name), at, "%v", err)
		}
		item := reflect.New(sh.item.typ).Elem()
		d.decode(sh.item, value, at, item)
		out.SetMapIndex(reflect.ValueOf(name.Value), item)
	}
	d.names[at.id()] = names
}

func (d *decoder) fillList(sh *shape, n *yaml.Node, at Path, out reflect.Value) {
	if len(n.Content) == 0 {
		d.checkEmpty(sh, at)
		return
	}
	out.Set(reflect.MakeSlice(sh.typ, len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		d.places[at.item(i).id()] = placeOf(item)
		d.decode(sh.item, item, at.item(i), out.Index(i))
	}
}

func (d *decoder) checkEmpty(sh *shape, at Path) {
	if sh.filled && !d.doubtful(at) {
		d.fail(at, "must not be empty")
	}
}

func (d *decoder) fillFree(sh *shape, n *yaml.Node, at Path, out reflect.Value) {
	walkNodes(n, at, placeOf(n), func(at Path, where place, n *yaml.Node) bool {
		if !d.written(at) {
			d.places[at.id()] = where
		}
		if isString(n) {
			d.noteOrigin(n, at)
			checkReferences(d.ledger, sh.scope, plan.Text(n.Value), at)
		}
		if doubt := ambiguity(n); doubt != "" {
			d.report(placeOf(n), at, "%s", doubt)
		}
		return true
	})
	out.Set(reflect.ValueOf(*n))
}

// noteOrigin records where a literal block's text starts, so that a mistake in it gets its own line and column.
func (d *decoder) noteOrigin(n *yaml.Node, at Path) {
	if n.Style&yaml.LiteralStyle == 0 {
		return
	}
	block := strings.Split(n.Value, "\n")
	i := slices.IndexFunc(block, func(line string) bool { return strings.TrimSpace(line) != "" })
	if i < 0 || n.Line+i >= len(d.lines) {
		return
	}
	if indent, ok := strings.CutSuffix(d.lines[n.Line+i], block[i]); ok {
		d.origins[at.id()] = place{FileName, n.Line + 1, len(indent) + 1}
	}
}
