package spec

import (
	"regexp"
	"testing"
)

// Values of these forms stand, as they are, between the quotes of SQL, a shell, a Traefik rule, CEL, a query or a page.
var inertForms = map[string]string{
	"label": "core", "app": "notes", "user": "al.b", "group": "family", "word": "home", "title": "My NAS",
	"extension": "uuid-ossp", "interface": "wg0", "domain": "bücher.example", "address": "fd7a::1", "prefix": "/api",
	"branch": "main", "backend": "sftp", "capitals": "KEY", "variable": "a.b", "header": "X-Key",
	"retention": "30d", "bytes": "1Gi",
}

var inert = regexp.MustCompile(`^[\pL\pM\p{Nd} _./:@~-]+$`)

func checkInert(t *testing.T, name, text string) {
	t.Helper()
	if value, err := forms[name].read(text); err == nil && !inert.MatchString(value) {
		t.Errorf("%q passes for a %s, as %q", text, name, value)
	}
}

func TestNoNameCanHoldAnotherLanguagesSyntax(t *testing.T) {
	// The wide forms are those that a domain's normalisation turns into ASCII.
	const syntax = "'\"`\\$;,&|<>(){}[]*?!#%=+^\n\r\t\x00\u2028＇＂｀＄；＜（≠"
	for name, good := range inertForms {
		if _, err := forms[name].read(good); err != nil {
			t.Errorf("%s: %v", good, err)
		}
		for _, char := range syntax {
			extra := string(char)
			for _, text := range []string{extra + good, good[:1] + extra + good[1:], good + extra} {
				checkInert(t, name, text)
			}
		}
	}
}

func FuzzNames(f *testing.F) {
	for _, good := range inertForms {
		f.Add(good)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name := range inertForms {
			checkInert(t, name, text)
		}
	})
}
