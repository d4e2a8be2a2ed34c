package spec

import (
	"strings"
	"testing"
)

func withDatabase(keys string) string {
	return head + "apps: {a: {image: a:1, database: {" + keys + "}}}"
}

func TestALocaleHasOneSpelling(t *testing.T) {
	for written, want := range map[string]string{
		"POSIX": "C", "C.utf8": "C.UTF-8", "de_DE.utf8": "de_DE.UTF-8", "sr_RS.UTF-8@latin": "sr_RS.UTF-8@latin",
	} {
		equal(t, want, parse(t, withDatabase("locale: "+written)).Apps["a"].Database.Locale)
	}
}

func TestAMistakeInADatabaseIsNamed(t *testing.T) {
	for written, want := range map[string]string{
		"locale: en-us":            `did you mean "en_US.UTF-8"?`,
		"locale: de_DE.ISO-8859-1": `did you mean "de_DE.UTF-8"?`,
		`locale: "C' x"`:           "apps.a.database.locale: expected C, or a locale in UTF-8",
		"connections: 0":           "apps.a.database.connections: expected a whole number from 1 to 1000",
	} {
		if got := report(t, withDatabase(written)); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", written, got, want)
		}
	}
}
