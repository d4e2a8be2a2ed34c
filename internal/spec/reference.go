package spec

import (
	"fmt"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/suggest"
	"github.com/croft/croft/internal/textfile"
)

// A scope is the references that a text may hold. Their upper-case words are the keys of [placeholders].
type scope struct{ references []string }

var scopes = map[string]*scope{
	"app": {[]string{
		"url", "host", "port", "listen", "ports.NAME",
		"services.NAME.url", "services.NAME.host", "services.NAME.port", "services.NAME.ports.NAME",
		"database.url", "database.host", "database.port", "database.name", "database.user", "database.password",
		"oidc.issuer", "oidc.clientID", "oidc.clientSecret",
		"apps.APP.url", "apps.APP.host", "apps.APP.port", "apps.APP.ports.NAME",
		"apps.APP.publicURL", "apps.APP.random.NAME",
		"random.NAME", "secret.NAME", "volumes.NAME", "files.FILE", "ingress.sources", "ingress.sources.spaced",
	}},
	"watch": {[]string{
		"secret.NAME", "apps.APP.url", "apps.APP.host", "apps.APP.port", "apps.APP.ports.NAME", "apps.APP.publicURL",
	}},
	"secrets": {[]string{"secret.NAME"}},
	// The value is written out, or is one secret.
	"whole": {[]string{"secret.NAME"}},
	// The value is one secret.
	"credential": {[]string{"secret.NAME"}},
}

var (
	referenceName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	placeholders  = map[string]*regexp.Regexp{
		"APP":  referenceName,
		"NAME": referenceName,
		"FILE": regexp.MustCompile(`.`),
	}
)

// A mention is a reference in a text, at a line and a column counted from 0. Where brackets open no reference, the
// reference is empty.
type mention struct {
	reference    plan.Reference
	line, column int
}

// opening matches a run of brackets and all that can belong to a reference that it opens.
var opening = regexp.MustCompile(`\(\(+[^(\n]*`)

// mentions goes on past a malformed reference and keeps positions, which [plan.Text.Segments] does not.
func mentions(text plan.Text) iter.Seq[mention] {
	return func(yield func(mention) bool) {
		var line, column, offset int
		for _, span := range opening.FindAllStringIndex(string(text), -1) {
			line, column = textfile.Advance(line, column, string(text[offset:span[0]]))
			offset = span[0]
			piece := text[span[0]:span[1]]
			if _, err := piece.Segments(); err != nil && !yield(mention{"", line, column}) {
				return
			}
			if references := piece.References(); len(references) > 0 && !yield(mention{references[0], line, column}) {
				return
			}
		}
	}
}

// checkReferences reports each reference in text that is malformed or outside a scope, and returns whether none is.
func checkReferences(l *ledger, sc *scope, text plan.Text, at Path) bool {
	ok := true
	for m := range mentions(text) {
		if mistake := sc.mistake(m.reference); mistake != "" {
			l.report(l.locateMention(at, m), at, "%s", mistake)
			ok = false
		}
	}
	return ok
}

const escapeHint = `write "((((" for a literal "(("`

// mistake says what is wrong with a reference, if anything.
func (sc *scope) mistake(r plan.Reference) string {
	if r == "" {
		return `"((" opens no reference here; close it, as in ((secret.NAME)), or ` + escapeHint
	}
	meant, near := sc.match(r)
	switch {
	case meant == r:
		return ""
	case meant != "":
		return fmt.Sprintf("no reference ((%s))%s", r, didYouMean("(("+string(meant)+"))"))
	case isAppReference(r):
		return fmt.Sprintf("((%s)) cannot be used here, only %s", r, bracketed(sc.references))
	case len(near) == len(scopes["app"].references):
		return fmt.Sprintf("no reference ((%s)); a reference starts with %s; %s",
			r, prose.Alternatives(wordsAt(near, 0)), escapeHint)
	}
	return fmt.Sprintf("no reference ((%s)); expected %s%s", r, bracketed(near), nameHint(near))
}

// match corrects r word by word into one of the scope's references. When it cannot, it returns those that were
// still possible at the word where it gave up.
func (sc *scope) match(r plan.Reference) (meant plan.Reference, near []string) {
	near = sc.references
	words := strings.Split(string(r), ".")
	for i := 0; i < len(words); i++ {
		choices := wordsAt(near, i)
		if len(choices) == 0 {
			return "", near
		}
		if pattern, ok := placeholders[choices[0]]; ok {
			if choices[0] == "FILE" {
				words = append(words[:i], strings.Join(words[i:], "."))
			}
			if !pattern.MatchString(words[i]) {
				return "", near
			}
			continue
		}
		word, ok := suggest.Closest(words[i], choices)
		if !ok {
			return "", near
		}
		words[i] = word
		near = slices.DeleteFunc(slices.Clone(near), func(reference string) bool {
			return wordAt(reference, i) != word
		})
	}
	if wordAt(near[0], len(words)) != "" {
		return "", near
	}
	return plan.Reference(strings.Join(words, ".")), nil
}

func wordAt(reference string, i int) string {
	if words := strings.Split(reference, "."); i < len(words) {
		return words[i]
	}
	return ""
}

// wordsAt returns the different words that some references have at one position.
func wordsAt(references []string, i int) []string {
	var words []string
	for _, reference := range references {
		if word := wordAt(reference, i); word != "" && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}

func bracketed(references []string) string {
	var out []string
	for _, reference := range references {
		out = append(out, string(plan.Ref(reference)))
	}
	return prose.Alternatives(out)
}

func nameHint(references []string) string {
	if len(references) == 1 && strings.HasSuffix(references[0], ".NAME") {
		return `, with a name of letters, digits, "_" and "-"`
	}
	return ""
}

func isAppReference(r plan.Reference) bool {
	meant, _ := scopes["app"].match(r)
	return r != "" && meant == r
}

// looksReferring reports whether a string that takes no references holds what was surely meant as one.
func looksReferring(text string) bool {
	for m := range mentions(plan.Text(text)) {
		if isAppReference(m.reference) {
			return true
		}
	}
	return false
}

func isOneReference(text plan.Text) bool {
	segments, _ := text.Segments()
	return len(segments) == 1 && segments[0].Reference != ""
}

// sample returns what an address with references might become, for a form to judge. There is no telling for one
// that starts with a secret.
func sample(text plan.Text) (string, bool) {
	segments, _ := text.Segments()
	var out strings.Builder
	for i, segment := range segments {
		word, _ := segment.Reference.Cut()
		switch {
		case word == "":
			out.WriteString(segment.Literal)
		case word == "secret" && i == 0:
			return "", false
		case word == "apps" && slices.Contains([]string{".url", ".publicURL"}, path.Ext(string(segment.Reference))):
			out.WriteString("http://app:1")
		default:
			out.WriteString("1") // fits a host, a port and a path alike
		}
	}
	return out.String(), true
}
