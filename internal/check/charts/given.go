package charts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"
	"k8s.io/apimachinery/pkg/util/json"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/croft/croft/internal/fluxbuild"
)

// given is the values that helm-controller gives to a chart, as far as they can be known.
type given struct {
	fluxbuild.Value
	// open is set if a source of values cannot be read. mayHaveMore is also set if an optional one is not in git.
	open, mayHaveMore bool
	// secrets holds the scalars that come from a Secret.
	secrets []fluxbuild.Value
}

// valuesOf merges a release's values. It fails where Flux would, which other rules report.
func valuesOf(c *fluxbuild.Cluster, r *Release) (given, error) {
	var g given
	var layers, assignments []fluxbuild.Value
	merged := map[string]any{}
	// An assignment changes the maps that it passes through, and those may be the inline values' own. As in Flux, it is
	// only by this that it wins over them.
	inline, isMap := r.Get("spec", "values").Rewrite(fluxbuild.Value.Data).Data().(map[string]any)
	g.open = !isMap && r.Get("spec", "values").Exists() || IsText(r.Get("spec", "valuesFrom"))
	for _, reference := range r.Select("spec.valuesFrom.*") {
		id := Beside(r.Object, reference.Get("kind").Text(), reference.Get("name").Text())
		store, text, target := c.Store(id), ValuesText(c, r.Object, reference), reference.Get("targetPath")
		optional, lacksKey := reference.Get("optional").True(), store != nil && store.Closed && !text.Exists()
		switch {
		case !reference.Known():
			g.open = true
			continue
		case lacksKey && optional:
			continue
		case lacksKey:
			return g, fmt.Errorf("%s lacks the key with its values", id)
		case optional && !c.MayExist(id):
			g.mayHaveMore = true
			continue
		case !text.Exists():
			text = reference.Get("name").With(fluxbuild.Unknown("value"))
		}
		if target.Text() != "" {
			own, literal := map[string]any{}, reference.Get("literal").True()
			merged = mergeMaps(merged, inline)
			if assign(merged, target.Text(), text.Text(), literal) != nil ||
				assign(own, target.Text(), text.Text(), literal) != nil {
				return g, fmt.Errorf("the value for %s cannot be set", target.Text())
			}
			assignments = append(assignments, text.With(own))
			continue
		}
		values, err := readValues(text.Text())
		if err != nil && text.Known() {
			return g, fmt.Errorf("the values in %s are not a map in YAML", id)
		}
		g.open = g.open || err != nil
		if store != nil && store.Encrypted {
			delete(values, "sops")
		}
		// Only a parsed document knows its lines.
		if documents, _ := text.Documents(); len(documents) > 0 {
			text = documents[0]
		}
		merged = mergeMaps(merged, values)
		layers = append(layers, text.With(values).Rewrite(fluxbuild.Value.Data))
	}
	layers = slices.Concat(layers, []fluxbuild.Value{r.Get("spec", "values")}, assignments)
	g.Value = fluxbuild.Merge(layers).With(mergeMaps(merged, inline))
	g.mayHaveMore = g.mayHaveMore || g.open
	for _, layer := range layers {
		if layer.InSecret() {
			isUnknown := func(v fluxbuild.Value) bool { return v.WhollyUnknown() || v.Text() == "" }
			g.secrets = append(g.secrets, slices.DeleteFunc(layer.Scalars(), isUnknown)...)
		}
	}
	return g, nil
}

// readValues reads a file as Helm does, for which yes is true and a key may be repeated.
func readValues(text string) (map[string]any, error) {
	var values map[string]any
	encoded, err := sigsyaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = json.Unmarshal(encoded, &values)
	}
	return values, err
}

// mergeMaps copies only the maps that both sides have.
func mergeMaps(under, over map[string]any) map[string]any {
	both := maps.Clone(under)
	for key, value := range over {
		lower, wasMap := both[key].(map[string]any)
		if upper, isMap := value.(map[string]any); wasMap && isMap {
			value = mergeMaps(lower, upper)
		}
		both[key] = value
	}
	return both
}

// assign sets the value at a targetPath, by the grammar of Helm's --set.
func assign(values map[string]any, path, value string, literal bool) error {
	isQuotedBy := func(quote string) bool { return strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) }
	switch {
	case literal:
		escaped := strings.NewReplacer(`\`, `\\`, `,`, `\,`, `{`, `\{`).Replace(value)
		return strvals.ParseIntoString(path+"="+escaped, values)
	case isQuotedBy(`'`) || isQuotedBy(`"`):
		return strvals.ParseIntoString(path+"="+strings.Trim(value, `'"`), values)
	}
	return strvals.ParseInto(path+"="+value, values)
}
