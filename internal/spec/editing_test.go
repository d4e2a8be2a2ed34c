package spec

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const newApp = `# From a file.
wiki:
  image: wiki:1
  files:
    /etc/wiki: |
      a:
        b
  # ports:
  #   ssh: 22
`

const indentedApp = `  # From a file.
  wiki:
    image: wiki:1
    files:
      /etc/wiki: |
        a:
          b
    # ports:
    #   ssh: 22
`

// In each file, "@" stands where the app goes, and "~" is an empty line that comes with it.
var filesToAddTo = map[string]string{
	"apps last":           "version: 1\napps:\n  a: {image: a:1}\n~@",
	"a comment after":     "apps:\n  a:\n    image: a:1\n    # port: 80\n~@\n# The people.\nusers: {}\n",
	"comments in the gap": "apps:\n  a:\n    port: 1\n# b:\n    user: 2\n  # old:\n  #   port: 1\n~@users: {}\n",
	"no apps yet":         "apps: # none yet\n@version: 1\n",
	"the end of a stream": "---\napps:\n  a:\n    args:\n    - x\n~@...\n",
	"anchors":             "x-a: &a {port: 1}\napps:\n  a: *a\n  b:\n    <<: *a\n~@",
}

func TestAnAppIsAddedAndRemovedWithoutATrace(t *testing.T) {
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	for form, save := range map[string]func(string) string{
		"as it is":   func(text string) string { return text },
		"on Windows": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"as UTF-16":  utf16,
	} {
		for name, file := range filesToAddTo {
			before := save(strings.NewReplacer("~", "", "@", "").Replace(file))
			want := save(strings.NewReplacer("~", "\n", "@", indentedApp).Replace(file))
			added, err := AddApp([]byte(before), newApp)
			if diff := cmp.Diff(want, string(added)); err != nil || diff != "" {
				t.Errorf("add, %s, %s: %v\n%s", name, form, err, diff)
				continue
			}
			removal, err := RemoveApp(added, "wiki")
			if diff := cmp.Diff(before, string(removal.Content)); err != nil || diff != "" {
				t.Errorf("remove, %s, %s: %v\n%s", name, form, err, diff)
			}
			if removal.Text != "apps:\n"+indentedApp {
				t.Errorf("remove, %s, %s: took out %q", name, form, removal.Text)
			}
		}
	}
}

func TestAnAddedAppFitsItsFile(t *testing.T) {
	for before, want := range map[string]string{
		"version: 1":                    "version: 1\n\napps:\n" + indentedApp,
		"x-a:\n- 1\n# The end.\n":       "x-a:\n- 1\n\napps:\n" + indentedApp + "# The end.\n",
		"apps: {} # none\nversion: 1\n": "apps: # none\n" + indentedApp + "version: 1\n",
		"apps: ~\n":                     "apps:\n" + indentedApp,
		"apps:\n  a: |+\n    x\n":       "apps:\n  a: |+\n    x\n" + indentedApp,
		"apps:\n    a: {}\n": "apps:\n    a: {}\n\n    # From a file.\n    wiki:\n        image: wiki:1\n" +
			"        files:\n            /etc/wiki: |\n              a:\n                b\n" +
			"        # ports:\n        #     ssh: 22\n",
	} {
		added, err := AddApp([]byte(before), newApp)
		if diff := cmp.Diff(want, string(added)); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", before, err, diff)
		}
	}
}

func TestAnAppIsNotAddedWhereThatWouldChangeTheRest(t *testing.T) {
	for before, want := range map[string]string{
		"version: 1\napps: {a: {port: 1}}\n": "croft.yaml:2: apps is not written with each app on lines of its own",
		"{version: 1}\n":                     "one key on a line",
		"apps:\n  a: |\n    no line end":     "croft.yaml:3: an app cannot be put after this line",
		"apps:\n  wiki: {}\n":                "already has an app named wiki",
	} {
		if _, err := AddApp([]byte(before), newApp); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", before, err, want)
		}
	}
}

func TestARemovedAppTakesItsCommentAndPatchesAlong(t *testing.T) {
	const file = "apps:\n  # About a.\n  a:\n    port: 1\n\n  # About b.\n  b: {port: 2}\n" +
		"patches:\n  a:\n  - patch: x\n  b: []\n"
	removal, err := RemoveApp([]byte(file), "a")
	want := Removal{
		Content: []byte("apps:\n  # About b.\n  b: {port: 2}\npatches:\n  b: []\n"),
		Blanked: []byte("apps:\n\n\n\n\n  # About b.\n  b: {port: 2}\npatches:\n\n\n  b: []\n"),
		Text:    "apps:\n  # About a.\n  a:\n    port: 1\npatches:\n  a:\n  - patch: x\n",
	}
	if diff := cmp.Diff(want, removal); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestAnAppIsNotRemovedWhereThatWouldChangeTheRest(t *testing.T) {
	for file, want := range map[string]string{
		"apps:\n  a:\n    env: &shared {A: 1}\n  b:\n    env: *shared\n":    "croft.yaml:5: *shared stands for lines",
		"x-e: &e {A: 1}\napps:\n  a:\n    env: &e {A: 2}\n  b: {env: *e}\n": "croft.yaml:5: *e stands for lines",
		"apps: {a: {port: 1}, b: {port: 2}}\n":                              "apps.a is not on lines of its own",
		"x-all: &all {a: {port: 1}}\napps:\n  <<: *all\n":                   "apps.a is not on lines of its own",
	} {
		if _, err := RemoveApp([]byte(file), "a"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}
