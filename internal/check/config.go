package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

// ConfigName is the file at the top of a checkout that adjusts its check. Its extension keeps Flux from taking it for a
// manifest where a root applies the whole repository.
const ConfigName = ".croftcheck"

const configVersion = 1

// A Config is what a repository says of itself.
type Config struct {
	Entries []string
	Outside []fluxbuild.Outside
	ignores []ignore
	// remarks are about the lines that may not do what they are meant to.
	remarks []Skip
}

// An ignore drops a rule's findings, in the files that fit a pattern or else in all.
type ignore struct{ rule, files string }

// configReader gathers every mistake in the file.
type configReader struct {
	mistakes []error
	remarks  []Skip
}

func (r *configReader) fail(at fluxbuild.Value, format string, args ...any) {
	prefix := strings.TrimPrefix(at.Path()+": ", ": ")
	r.mistakes = append(r.mistakes, fmt.Errorf("%s: %s%s", at.Position(), prefix, fmt.Sprintf(format, args...)))
}

// fields checks that a value is a map with no other keys than these, and with those that do not end in a question mark.
func (r *configReader) fields(v fluxbuild.Value, keys ...string) {
	if v.Type() != fluxbuild.Map {
		r.fail(v, "must be a map")
		return
	}
	for i, key := range keys {
		var optional bool
		keys[i], optional = strings.CutSuffix(key, "?")
		if !optional && strings.TrimSpace(v.Get(key).Text()) == "" {
			r.fail(v, "needs %s", key)
		}
	}
	for key, field := range v.Fields() {
		if !slices.Contains(keys, key) {
			r.fail(field, "unknown key%s", suggest.Hint(key, keys))
		}
	}
}

func (r *configReader) list(v fluxbuild.Value) []fluxbuild.Value {
	if v.Exists() && v.Type() != fluxbuild.List {
		r.fail(v, "must be a list")
	}
	return v.Items()
}

func (r *configReader) text(v fluxbuild.Value) string {
	if v.Exists() && v.Type() != fluxbuild.String {
		r.fail(v, "must be a string; put it in quotes")
	}
	return v.Text()
}

func loadConfig(checkout *fluxbuild.Checkout, rules []*Rule) (*Config, error) {
	config := new(Config)
	if slices.Contains(checkout.Links(), ConfigName) {
		return nil, fmt.Errorf("%s is a symbolic link, and croft follows none; put the file itself there", ConfigName)
	}
	if !slices.Contains(checkout.Files(), ConfigName) {
		return config, nil
	}
	documents, err := checkout.Documents(ConfigName)
	if err != nil || len(documents) == 0 {
		return config, err
	}
	r, top := new(configReader), documents[0]
	if version, _ := top.Get("version").Int(); version > configVersion {
		return nil, fmt.Errorf("%s: the file is of version %d, and this croft reads %d; upgrade croft",
			top.Get("version").Position(), version, configVersion)
	} else if top.Get("version").Exists() && version != configVersion {
		r.fail(top.Get("version"), "must be %d", configVersion)
	} else if !top.Get("version").Exists() {
		r.fail(top, `needs the line "version: %d"`, configVersion)
	}
	if len(documents) > 1 {
		r.fail(documents[1], "the file must hold one document")
	}
	r.fields(top, "version?", "entries?", "outside?", "ignore?")
	for _, entry := range r.list(top.Get("entries")) {
		config.Entries = append(config.Entries, r.text(entry))
	}
	for _, item := range r.list(top.Get("outside")) {
		config.Outside = append(config.Outside, r.outside(item))
	}
	for _, item := range r.list(top.Get("ignore")) {
		r.fields(item, "rule", "files?", "reason")
		if _, err := Find(rules, item.Get("rule").Text()); err != nil && item.Get("rule").Exists() && rules != nil {
			r.fail(item.Get("rule"), "%v", err)
		}
		if !doublestar.ValidatePattern(r.text(item.Get("files"))) {
			r.fail(item.Get("files"), "is not a valid pattern")
		}
		config.ignores = append(config.ignores, ignore{item.Get("rule").Text(), item.Get("files").Text()})
	}
	config.remarks = r.remarks
	return config, errors.Join(r.mistakes...)
}

func (r *configReader) outside(item fluxbuild.Value) fluxbuild.Outside {
	r.fields(item, "kind", "namespace?", "name", "keys?", "data?")
	o := fluxbuild.Outside{Kind: r.kindOf(item.Get("kind"))}
	o.Namespace, o.Name = r.nameOf(item)
	if item.Get("keys").Exists() || item.Get("data").Exists() {
		o.Data = map[string]*string{}
	}
	for _, key := range r.list(item.Get("keys")) {
		o.Data[r.text(key)] = nil
	}
	if data := item.Get("data"); data.Exists() && data.Type() != fluxbuild.Map {
		r.fail(data, "must be a map")
	}
	for key, value := range item.Get("data").Fields() {
		o.Data[key] = new(r.text(value))
	}
	return o
}
