package compose

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// readers holds each way in which a compose file names another, at %s.
var readers = map[string]string{
	"env_file":           oneService + "    env_file: %s\n",
	"label_file":         oneService + "    label_file: %s\n",
	"mount":              oneService + "    volumes: ['%s:/etc/app.conf']\n",
	"config":             oneService + "    configs: [c]\nconfigs: {c: {file: '%s'}}\n",
	"secret":             oneService + "    secrets: [s]\nsecrets: {s: {file: '%s'}}\n",
	"include":            oneService + "include: ['%s']\n",
	"extends":            oneService + "    extends: {file: '%s', service: other}\n",
	"include's env_file": oneService + "include: [{path: part.yaml, env_file: '%s'}]\n",
}

func TestNothingIsReadOutsideTheFolder(t *testing.T) {
	for kind, content := range readers {
		outside := "WHERE=outdoors\n"
		switch kind {
		case "include", "extends":
			outside = "services: {other: {image: example/other:1.0.0, environment: [WHERE=outdoors]}}\n"
		case "label_file":
			outside = "traefik.http.middlewares.a.outdoors.b=c\n"
		}
		dir := files{
			"../outside": outside,
			"part.yaml":  "services: {part: {image: example/part:1.0.0, environment: [WHERE]}}\n",
		}.write(t)
		parent := filepath.Dir(dir)
		t.Setenv("HOME", parent)
		err := errors.Join(
			os.Symlink("../outside", filepath.Join(dir, "link")), os.Symlink("..", filepath.Join(dir, "up")),
			syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
		if err != nil {
			t.Fatal(err)
		}
		outcome := func(path string, changes ...func(*Options)) string {
			err := os.WriteFile(filepath.Join(dir, "compose.yaml"), fmt.Appendf(nil, content, path), 0o644)
			if err != nil {
				t.Fatal(err)
			}
			app, err := importFrom(t, dir, changes...)
			if err != nil {
				return "! " + err.Error()
			}
			return fmt.Sprint(shown(app), app.Secrets)
		}
		paths := []string{"../outside", parent + "/outside", "./link", "./up/outside", "~/outside", "./pipe"}
		for _, path := range paths {
			if got := outcome(path); strings.Contains(got, "outdoors") || !strings.Contains(got, "! compose.yaml:") {
				t.Errorf("%s at %s: want a note and no content, got:\n%s", kind, path, got)
			}
		}
		got := outcome("./link", func(o *Options) { o.Readable = []string{parent} })
		if !strings.Contains(got, "outdoors") {
			t.Errorf("%s was not read where that is allowed:\n%s", kind, got)
		}
	}
}

func TestTheShellsEnvironmentIsNotUsed(t *testing.T) {
	t.Setenv("FROM_SHELL", "leaked")
	app := mustImport(t, files{
		"compose.yaml": oneService + "    env_file: a.env\n    environment: [FROM_SHELL, B=x$FROM_SHELL]\n" +
			"    secrets: [s]\n" +
			"secrets: {s: {environment: FROM_SHELL}}\n",
		"a.env": "FROM_SHELL\nC=${FROM_SHELL}\n",
	}.write(t))
	if got := fmt.Sprint(shown(app), app.Secrets); strings.Contains(got, "leaked") {
		t.Error(got)
	}
}

func TestARemoteIncludeIsListed(t *testing.T) {
	for _, remote := range []string{"https://example.com/a.git", "oci://example.com/a", "git@example.com:a/b.git"} {
		app := mustImport(t, files{"compose.yaml": oneService + "include: ['" + remote + "']\n"}.write(t))
		expectShown(t, app, "! compose.yaml:5: "+remote+" is not included: it is remote")
	}
}

func TestRefusalsHaveAPlaceAndACause(t *testing.T) {
	aliases, doubling := "x-0: &a0 [a, a, a, a]\n", "V0=aaaaaaaa\n"
	for i := 1; i < 40; i++ {
		aliases += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
		doubling += fmt.Sprintf("V%d=$V%d$V%[2]d\n", i, i-1)
	}
	include := oneService + "include: [part.yaml]\n"
	for _, c := range []struct {
		files
		want string
	}{
		{files{"compose.yaml": oneService + strings.Repeat("#\n", 1<<19)}, "compose.yaml:1: the file is larger than"},
		{files{"compose.yaml": "x-a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100)}, "nested more than 64"},
		{files{"compose.yaml": "x-a: &a [*a]\n"}, "nested more than 64"},
		{files{"compose.yaml": aliases}, "past the limit of 100000 values"},
		{files{"compose.yaml": include, "part.yaml": aliases}, "part.yaml:"},
		{files{"compose.yaml": oneService, ".env": doubling}, ".env:1: with its aliases, variables"},
		{files{"compose.yaml": oneService + "    user: " + strings.Repeat("${A:-b}", 9000)}, "yaml:5: the lines"},
		{files{"compose.yaml": include, "part.yaml": "include: [compose.yaml]\n"}, "includes itself"},
		{files{"compose.yaml": oneService + "    extends: app\n"}, "compose.yaml:5: extends goes in a circle"},
		{files{"compose.yaml": oneService + "    extends: base\n"}, `yaml:5: extends: there is no service named`},
		{files{"compose.yaml": oneService + "    image: again\n"}, "compose.yaml:5: image is written twice"},
		{files{"compose.yaml": oneService + "    mem_limit: lots\n"}, "compose.yaml:5: app.mem_limit: "},
		{files{"compose.yaml": oneService + "    healthcheck: [a]\n"}, "yaml:5: app.healthcheck: must be a mapping"},
		{files{"compose.yaml": oneService + "    command: a 'Ab12-pw\n"}, "yaml:5: app.command: expected a list"},
		{files{"compose.yaml": oneService + "    user: ${Ab12-pw\n"}, `compose.yaml:5: a "${" here`},
		{files{"compose.yaml": oneService + "    user: *Ab12-pw\n"}, "compose.yaml:5: no anchor of this name"},
		{files{"compose.yaml": oneService + "\tuser: a\n"}, "compose.yaml:5: YAML is indented with spaces"},
		{files{"compose.yaml": oneService, ".env": "A=b\nAb12-pw!\n"}, ".env:2: expected NAME=value"},
		{files{"compose.yaml": oneService + "    user: \xff\n"}, "compose.yaml:5: this is not UTF-8"},
		{files{"compose.yaml": "services: {a: {image: b, ports: [c]}}"}, "compose.yaml:1: ports: expected a port"},
		{files{"compose.yaml": "- a\n"}, "compose.yaml:1: expected keys and values"},
		{files{"compose.yaml": ""}, "compose.yaml:1: there is no service to run"},
	} {
		_, err := importFrom(t, c.write(t))
		if !isFatal(err) || !strings.Contains(err.Error(), c.want) || testPassword.MatchString(err.Error()) {
			t.Errorf("want a refusal with %q and no password, got: %v", c.want, err)
		}
	}
}
