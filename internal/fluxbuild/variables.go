package fluxbuild

import (
	"fmt"
	"strings"
)

// Variables are what a Kustomization substitutes.
type Variables struct {
	// Values may hold unknowns.
	Values map[string]string
	// Open is set if a source cannot be read offline, so that any other variable may be defined too.
	Open bool
	// Unsure holds the names that such a source may override.
	Unsure map[string]bool
	// Runs reports whether Flux substitutes at all. It is taken to when Open, and Certain says whether it must.
	Runs, Certain bool
}

// variablesOf gathers a Kustomization's variables, and lists the sources that it could not read.
func variablesOf(k *Object, store func(ID) *Store) (Variables, []Gap) {
	post := k.Get("spec", "postBuild")
	v := Variables{
		Values:  map[string]string{},
		Unsure:  map[string]bool{},
		Certain: post.Get("substituteStrategy").Text() == "Always",
	}
	var gaps []Gap
	set := func(name string, value Value) {
		v.Values[name], v.Unsure[name] = strings.ReplaceAll(value.Text(), "\n", ""), false
	}
	for _, reference := range post.Get("substituteFrom").Items() {
		id := ID{k.Target, reference.Get("kind").Text(), k.Namespace, reference.Get("name").Text()}
		source := store(id)
		if source == nil || !source.Closed {
			v.Open, v.Certain = true, v.Certain || !reference.Get("optional").True()
			for name := range v.Values {
				v.Unsure[name] = true
			}
			if source == nil || source.Maker != nil {
				reason := fmt.Sprintf("the variables in %s are made outside git, "+
					"so what depends on them is unknown", id)
				gaps = append(gaps, Gap{reference, reason})
			}
		}
		if source != nil {
			for name, value := range source.Data {
				if !strings.HasPrefix(value.Path(), "binaryData") {
					set(name, value)
				}
			}
		}
	}
	for name, value := range post.Get("substitute").Fields() {
		if value.Exists() {
			set(name, value)
		}
	}
	v.Certain = v.Certain || len(v.Values) > 0
	v.Runs = v.Certain || v.Open
	return v, gaps
}
