package spec

import (
	"strings"
	"testing"
)

func TestSetImagesChangesOnlyTheirNames(t *testing.T) {
	images := map[string]string{"": "app:1@sha256:0a", "db": "db:1", "tidy": "app:1@sha256:0a"}
	for name, c := range map[string]struct{ file, want string }{
		"comments, quotes and another app": {
			"# app:2\napps:\n  other: {image: app:2}\n  notes:\n    image:  'app:2' # app:2\n",
			"# app:2\napps:\n  other: {image: app:2}\n  notes:\n    image:  'app:1@sha256:0a' # app:2\n",
		},
		"several on a line, after a wide character": {
			"apps:\n  notes: {title: Bücher, image: app:2, services: {db: {image: db:2}}}\n",
			"apps:\n  notes: {title: Bücher, image: app:1@sha256:0a, services: {db: {image: db:1}}}\n",
		},
		"an alias inside the app": {
			"apps:\n  notes:\n    image: &own app:2\n    jobs: {tidy: {image: *own}}\n",
			"apps:\n  notes:\n    image: &own app:1@sha256:0a\n    jobs: {tidy: {image: *own}}\n",
		},
		"a job that inherits, saved on Windows": {
			"\ufeffapps:\r\n  notes:\r\n    image: app:2\r\n    jobs: {tidy: {schedule: x}}\r\n",
			"\ufeffapps:\r\n  notes:\r\n    image: app:1@sha256:0a\r\n    jobs: {tidy: {schedule: x}}\r\n",
		},
	} {
		edit, err := SetImages([]byte(c.file), "notes", images)
		if err != nil || !edit.InPlace || string(edit.Content) != c.want {
			t.Errorf("%s: in place %t, error %v, and:\n%s", name, edit.InPlace, err, edit.Content)
		}
	}
}

func TestSetImagesLeavesAnotherAppItsAlias(t *testing.T) {
	const file = "apps:\n  other: &shared\n    image: app:2\n    env: {A: \"1\"}\n  notes:\n    <<: *shared\n"
	edit, err := SetImages([]byte(file), "notes", map[string]string{"": "app:1"})
	const want = `apps: other: image: app:2 env: {A: "1"} notes: image: app:1 env: {A: "1"}`
	if got := strings.Join(strings.Fields(string(edit.Content)), " "); err != nil || edit.InPlace || got != want {
		t.Errorf("in place %t, error %v, and: %s", edit.InPlace, err, got)
	}
	if _, err := SetImages([]byte(file), "gone", nil); err == nil {
		t.Error("an app that the file lacks was edited")
	}
}
