package rendered

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/croft/croft/internal/spec"
)

// treeWith returns the files that testdata/extras gives after some edits, with each Secret as its outline and the hash
// of its values.
func treeWith(t *testing.T, edits ...string) map[string]string {
	t.Helper()
	c, err := withExtras(t, edits...)
	check(t, err)
	files, err := filesOf(c, nil)
	check(t, err)
	contents := map[string]string{}
	for _, file := range files {
		contents[file.Path] = string(file.Content) + file.Inputs
	}
	return contents
}

func TestTheUsersFoldersGiveOneTreeHoweverTheyAreSaved(t *testing.T) {
	const logo = "<svg>\n</svg>\n"
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	want := treeWith(t, "assets/icon.svg", "", logo, "dashboards/Caf\u00e9/a.json", "", `{"title": "A"}`)
	for name, save := range map[string]func(string) string{
		"CRLF and a mark": func(text string) string { return "\ufeff" + crlf(text) },
		"UTF-16": func(text string) string {
			encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(text))
			check(t, err)
			return encoded
		},
		"document markers": func(text string) string {
			if strings.HasPrefix(text, "{") {
				return text
			}
			return "---\n" + strings.Replace(text, "---\n", "", 1) + "...\n---\n"
		},
	} {
		edits := []string{"assets/icon.svg", "", crlf(logo), "dashboards/Cafe\u0301/a.json", "", save(`{"title": "A"}`)}
		for _, litter := range []string{
			"assets/Thumbs.db", "alerts/desktop.ini", "widgets/clock.yml:Zone.Identifier", "dashboards/.DS_Store",
			"alerts/#a.yml#",
		} {
			edits = append(edits, litter, "", "\x00")
		}
		for file, content := range readFolder(t, "testdata/extras", ".") {
			if !strings.HasPrefix(file, "assets/") {
				edits = append(edits, file, "", save(string(content)))
			}
		}
		equal(t, name, treeWith(t, edits...), want)
	}
}

func TestALogosNameMayBeInCapitals(t *testing.T) {
	s, err := specFrom(bare)
	check(t, err)
	s.Extras.Assets = []spec.Extra{{Path: "assets/Logo.PNG", Name: "Logo.PNG", Content: "x"}}
	c, err := planOf(s, nil)
	check(t, err)
	files, err := filesOf(c, nil)
	check(t, err)
	site := reconcile(t, pushed(t, files), sharedKey, "glance").run("glance").Files["/etc/croft/files/glance.yml"]
	includes(t, "the site", strings.Split(site, "\n"), "  logo-url: /assets/Logo.PNG")
}

// aliasBomb is a list that expands to ten thousand million values.
func aliasBomb() string {
	levels := []string{"&a0 x"}
	for i := range 10 {
		levels = append(levels, fmt.Sprintf("&a%d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10)))
	}
	return "[" + strings.Join(levels, ", ") + "]"
}

func TestAUsersFilePastALimitIsRefused(t *testing.T) {
	const (
		expands = "past the limit of 64 levels or 8 MiB"
		tooDeep = "nested more than 64 deep"
		tooMany = "past the limit of 100000 values"
	)
	nested, large := strings.Repeat("[", 5000)+strings.Repeat("]", 5000), strings.Repeat("x", 1<<20+1)
	board := func(format string, args ...any) string { return `{"title": "A", ` + fmt.Sprintf(format, args...) + "}" }
	const use = `{"libraryPanel": {"uid": "p"}}`
	uses := strings.Repeat(use+", ", 1000) + use
	for _, test := range []struct{ file, content, want string }{
		{"dashboards/a.json", large, "larger than the limit of 1 MiB"},
		{"alerts/a.yaml", large, "larger than the limit of 1 MiB"},
		{"widgets/a.yml", large, "larger than the limit of 1 MiB"},
		{"assets/a.png", large, "larger than the limit of 1 MiB"},
		{"dashboards/a.json", board(`"panels": %s`, nested), tooDeep},
		{"alerts/a.yaml", nested, tooDeep},
		{"widgets/a.yml", "- " + nested, tooDeep},
		{"alerts/a.yaml", aliasBomb(), tooMany},
		{"widgets/a.yml", "- " + aliasBomb(), tooMany},
		{
			"dashboards/a.json", board(`"__elements": {"p": {"model": {"panels": [%s]}}}, "panels": [%[1]s]`, use),
			expands,
		},
		{
			"dashboards/a.json",
			board(`"__elements": {"p": {"model": {"title": %q}}}, "panels": [%s]`, large[:1<<19], uses), expands,
		},
		{
			"dashboards/a.json",
			board(`"__elements": {"p": {"model": {"transformations": [%q]}}}, "panels": [%s]`,
				large[:1<<19], uses),
			expands,
		},
		{
			"dashboards/a.json",
			board(`"__inputs": [{"name": "X", "value": %q}], "a": %q`,
				large[:1<<19], strings.Repeat("${X}", 100_000)),
			expands,
		},
	} {
		_, err := withExtras(t, test.file, "", test.content)
		if !mentions(err, test.file+":1:", test.want) {
			t.Errorf("%s with %.60s gives %.300v, want %q", test.file, test.content, err, test.want)
		}
	}

	var edits []string
	for i := range 1000 {
		edits = append(edits, fmt.Sprintf("assets/%d.png", i), "", "x")
	}
	if _, err := withExtras(t, edits...); !mentions(err, "assets/ holds more than the limit of 1000 files") {
		t.Errorf("too many files give %.300v", err)
	}
}

func TestThePatchesTextIsReadWholeAndWithinLimits(t *testing.T) {
	const object = "apiVersion: v1\nkind: ConfigMap\nmetadata: &names {name: extra}\n"
	with := func(key, text string) string {
		return bare + notes + fmt.Sprintf("patches: {notes: [{%s: %q}]}\n", key, text)
	}
	for _, key := range []string{"patch", "resource"} {
		refused(t, with(key, object+"---\n"+object), "patches.notes[0]: line 5 of its text: a second document")
		refused(t, with(key, object+"\tdata: {}\n"), "line 4 of its text", "replace this tab")
		refused(t, with(key, object+"data: "+aliasBomb()), "past the limit of 100000 values")
		nested := strings.Repeat("[", 70) + strings.Repeat("]", 70)
		refused(t, with(key, object+"data: "+nested), "nested more than 64 deep")
	}
	// The namespace that croft adds is not added to the alias too.
	c := reconcile(t, render(t, with("resource", object+"data: *names\n"), nil), sharedKey, "notes")
	equal(t, "its keys", slices.Collect(maps.Keys(c.get("ConfigMap", "notes", "extra").data(t))), []string{"name"})
}
