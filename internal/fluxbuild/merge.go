package fluxbuild

import "maps"

// Merge lays values over each other as Helm does: maps add up, and anything else is replaced. Each part of the result
// keeps the position that it has in the last layer that sets it.
func Merge(layers []Value) Value {
	if len(layers) == 1 {
		return layers[0]
	}
	var data any
	for _, layer := range layers {
		if layer.Exists() {
			data = mergeData(data, layer.data)
		}
	}
	return Value{data: data, home: &mergedHome{layers}}
}

func mergeData(under, over any) any {
	lower, isMap := under.(map[string]any)
	upper, bothMaps := over.(map[string]any)
	if !isMap || !bothMaps {
		return over
	}
	both := maps.Clone(lower)
	for key, value := range upper {
		both[key] = mergeData(lower[key], value)
	}
	return both
}

type mergedHome struct{ layers []Value }

// source returns a path's place in the last of the layers that have most of it.
func (h *mergedHome) source(path []*step) Value {
	var best trail
	for _, layer := range h.layers {
		if t := follow(layer, layer, path); t.depth >= best.depth {
			best = t
		}
	}
	return best.Value
}

func (h *mergedHome) locate(path []*step, at spot) Position { return h.source(path).in(at).Position() }
