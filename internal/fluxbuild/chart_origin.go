package fluxbuild

import (
	"slices"
	"strings"
	"sync"
)

// A chartOrigin finds the fields of a chart's objects in what its release says. Helm keeps no trace of where a value
// goes, so a field is put down to the place that holds the very same.
type chartOrigin struct {
	release *Object
	// written holds each scalar, map and list of the values, the post-renderers' patches and commonMetadata.
	written func() []Value
}

func newChartOrigin(release *Object, values Value) *chartOrigin {
	return &chartOrigin{release, sync.OnceValue(func() []Value {
		tops := slices.Concat([]Value{values}, release.Select("spec.commonMetadata"),
			release.Select("spec.postRenderers.*.kustomize.images"))
		for _, patch := range release.Select("spec.postRenderers.*.kustomize.patches.*.patch") {
			documents, _ := patch.Documents()
			tops = append(tops, documents...)
		}
		var all []Value
		for queue := tops; len(queue) > 0; queue = queue[1:] {
			children := queue[0].children()
			all, queue = append(all, children...), append(queue, children...)
		}
		return all
	})}
}

// ChartObject returns the object of a chart that a value is part of, or was parsed from. It is nil for anything else.
func (v Value) ChartObject() *Object {
	switch home := v.home.(type) {
	case *Object:
		if home.chart != nil {
			return home
		}
	case *textHome:
		return home.text.ChartObject()
	case *mergedHome:
		return home.source(v.steps()).ChartObject()
	}
	return nil
}

// ChartsOwn reports whether a value is part of a chart's object, and is not known to come from the release.
func (v Value) ChartsOwn() bool {
	switch home := v.home.(type) {
	case *Object:
		if home.chart != nil {
			_, found := home.chart.find(home, v.steps(), v.spot)
			return !found
		}
	case *textHome:
		return home.text.Line(home.lineOf(v.steps(), v.spot)).ChartsOwn()
	case *mergedHome:
		return home.source(v.steps()).ChartsOwn()
	}
	return false
}

// find returns the place that a field comes from. If that cannot be told, it is the release's name.
func (c *chartOrigin) find(o *Object, steps []*step, at spot) (Value, bool) {
	// lineage holds the object, and each value on the way to the field.
	lineage := []Value{o.Get()}
	for _, s := range steps {
		lineage = append(lineage, lineage[len(lineage)-1].take(s))
	}
	field := lineage[len(lineage)-1]
	if o.Kind == "Secret" && len(steps) == 2 && steps[0].key == "data" {
		field = field.with(decodeBase64(field.Text()))
	}
	// The largest part around the field that the chart has copied whole leaves no doubt.
	for depth := 1; depth < len(steps); depth++ {
		if part, ok := c.likeliest(lineage[depth], lineage[depth].Equal); ok {
			for _, s := range steps[depth:] {
				part = part.take(s)
			}
			return part.in(at), true
		}
	}
	if source, ok := c.same(field); ok {
		return source.in(at), true
	}
	if source, ok := c.within(field, at); ok {
		return source, true
	}
	// Charts turn a map of variables, ports or volumes into a list.
	if field.Key() == "name" && len(steps) > 2 && steps[len(steps)-2].index >= 0 {
		if source, ok := c.likeliest(field, func(v Value) bool { return v.Key() == field.Text() }); ok {
			return source, true
		}
	}
	return c.release.Get("metadata", "name"), false
}

func (v Value) take(s *step) Value {
	if s.index >= 0 {
		return v.Index(s.index)
	}
	return v.Get(s.key)
}

// same finds a field's value. One that says little by itself counts only under the same key.
func (c *chartOrigin) same(field Value) (Value, bool) {
	const shortestTelling = 3
	text := field.Text()
	if text == "" {
		return c.likeliest(field, field.Equal)
	}
	telling := len(text) >= shortestTelling && text != "true" && text != "false"
	return c.likeliest(field, func(v Value) bool { return v.Text() == text && (telling || v.Key() == field.Key()) })
}

// within finds one line of a file that the chart has put together, or a flag that it has made of a key and a value.
func (c *chartOrigin) within(field Value, at spot) (Value, bool) {
	lines := strings.Split(field.Text(), "\n")
	if at.line > len(lines) || at.line == 0 && len(lines) > 1 {
		return Value{}, false
	}
	line := strings.TrimLeft(lines[max(at.line, 1)-1], " -")
	cut := strings.IndexAny(line, ":=")
	key, value := line, line
	if cut >= 0 {
		key, value = line[:cut], strings.Trim(line[cut+1:], ` "'`)
	}
	if value == "" || cut < 0 && at.line == 0 {
		return Value{}, false
	}
	holdsLine := func(v Value) bool { return strings.Contains(v.Text(), "\n") && strings.Contains(v.Text(), line) }
	if text, ok := c.likeliest(field, holdsLine); ok {
		return text.At(strings.Index(text.Text(), line)), true
	}
	return c.same(Value{data: value, path: &step{key: key, index: -1}})
}

// likeliest picks, of the places that fit, the one whose path ends most like a field's. Among equals it picks none,
// unless they have the field's own key.
func (c *chartOrigin) likeliest(field Value, fits func(Value) bool) (best Value, ok bool) {
	if field.Text() == "" && len(field.children()) == 0 {
		return best, false
	}
	bestScore := -1
	for _, v := range c.written() {
		if !fits(v) {
			continue
		}
		score := 0
		for a, b := v.path, field.path; a != nil && b != nil && a.key == b.key; a, b = a.up, b.up {
			score++
		}
		if score > bestScore {
			best, bestScore, ok = v, score, true
		} else if score == 0 && bestScore == 0 {
			ok = false
		}
	}
	return best, ok
}
