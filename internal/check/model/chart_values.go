package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// A ValueScope is the values of a release below some keys, such as a subchart's.
type ValueScope struct {
	Release *charts.Release
	Keys    []string
}

// In returns the values below some more keys.
func (v ValueScope) In(keys ...string) ValueScope {
	return ValueScope{v.Release, slices.Concat(v.Keys, keys)}
}

// Get returns the value at a dotted path.
func (v ValueScope) Get(path string) fluxbuild.Value {
	return v.Release.Values.Get(v.Keys...).Get(strings.Split(path, ".")...)
}

func (v ValueScope) text(path, byDefault string) string { return cmp.Or(v.Get(path).Text(), byDefault) }

// On reports whether the switch at a dotted path is surely on.
func (v ValueScope) On(path string, byDefault bool) bool {
	return switchedOn(v.Get(path), byDefault) == Surely
}

// Names lists the keys of the map, with the chart's own among them, less those that are set to null.
func (v ValueScope) Names(defaults ...string) []string {
	set := map[string]bool{}
	for _, name := range defaults {
		set[name] = true
	}
	for name, value := range v.Release.Values.Get(v.Keys...).Fields() {
		set[name] = value.Exists()
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(set)), func(name string) bool { return !set[name] })
}

// path spells the way to a value, for a message.
func (v ValueScope) path(rest string) string {
	return strings.Join(append(slices.Clip(v.Keys), rest), ".")
}

// fullName is the name that most charts give to their objects.
func (v ValueScope) fullName(chart string) string {
	name, own := v.Release.HelmName, v.text("nameOverride", chart)
	if !strings.Contains(name, own) {
		name += "-" + own
	}
	return v.text("fullnameOverride", name)
}
