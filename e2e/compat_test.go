package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// firstFormats returns a platform with every file that croft stores, each in its first format.
func firstFormats(t *testing.T) *platform {
	t.Helper()
	p := newPlatform(t, "")
	archive, err := txtar.ParseFile("testdata/formats/1.txtar")
	must(t, err)
	must(t, txtar.Write(archive, p.Dir))
	must(t, os.Rename(filepath.Join(p.Dir, "state"), p.State))
	must(t, os.Chmod(p.State, 0o711))
	must(t, os.Rename(filepath.Join(p.Dir, "operator-key"), p.Dir+".key"))
	return p
}

func TestARepositoryOfTheFirstFormatsOpens(t *testing.T) {
	t.Parallel()
	p := firstFormats(t)
	must(t, differs("first\nof two lines: é\n", p.Croft("secrets", "get", "KEY", "--cluster")))
	secrets := p.Read("secrets.sops.yaml")

	// The record knows where the data is, and which files are croft's.
	p.Edit("node: core", "node: attic")
	contains(t, p.Try("", "render").Stderr, "--leave-data notes")
	p.Edit("node: attic", "node: core")
	contains(t, p.Try("", "render", "--check").Stdout, "nodes/core.k8s/old/ks.yaml: to be removed\n")
	p.Croft("render")
	contains(t, p.Read("croft.owned.yaml"), "removed:\n  - {component: \"old\"")

	lockedImage := "registry.test/notes:1.10@sha256:" + strings.Repeat("1", 64)
	contains(t, p.Read("nodes/core.k8s/notes/app/deployment-notes.yaml"), "image: "+lockedImage)
	contains(t, p.Read("nodes/core.k8s/notes/app/configmap-notes.yaml"), "port = 8080")
	for line := range strings.Lines(secrets) {
		if name, _, _ := strings.Cut(line, ": ENC["); name != line && !strings.HasPrefix(name, " ") {
			contains(t, p.Read("secrets.sops.yaml"), line)
		}
	}

	// The manifests need a Secret that only .croftcheck declares.
	p.Croft("check", "--fail-on", "note")
	must(t, os.Remove(filepath.Join(p.Dir, ".croftcheck")))
	contains(t, p.Try("", "check").Stdout, "made-by-hand")
}

func TestAStateOfTheFirstFormatStarts(t *testing.T) {
	t.Parallel()
	p := firstFormats(t)
	const password = "the first password"
	if out := p.Up(); strings.Contains(out, password) {
		t.Errorf("the password has been shown before, and is shown again:\n%s", out)
	}
	must(t, differs(password, p.Secret("users/admin")))
	must(t, differs("local value", p.Report("notes").Env["KEY"]))
	must(t, differs(29317, p.Component("notes").Ports["http"]))
	p.SignedIn("admin").Expect(http.StatusOK, p.URL("notes"))
}

func TestANewerFormatIsRefusedAndLeftAsItIs(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ file, version, commands, want string }{
		{
			"croft.yaml", "version: ", "render, up --detach",
			"croft.yaml:1:1: version: this file is version 2, and this croft reads only version 1; upgrade croft",
		},
		{
			"croft.lock", "version: ", "render, pin",
			"croft.lock has format 2, and this croft knows up to 1; use a newer croft",
		},
		{
			"croft.owned.yaml", "version: ", "render --force, diff",
			"croft.owned.yaml: written by a newer croft, in format 2 where this one reads 1",
		},
		{
			"secrets.sops.yaml", "croft/format: ", "render, init, secrets set KEY --cluster",
			"secrets.sops.yaml has format 2, and this croft knows up to 1",
		},
		{
			".croftcheck", "version: ", "check",
			".croftcheck:1: the file is of version 2, and this croft reads 1; upgrade croft",
		},
		{
			"../it's state/secrets.json", `"version": `, "secrets get KEY --local, secrets set KEY --local",
			"secrets.json has format 2, and this croft knows up to 1",
		},
		{
			"../it's state/croft-state.json", `"version": `,
			"up --detach, secrets set KEY --local, secrets get KEY --local, status --local, down --purge --yes",
			"has format 2, and this croft knows up to 1",
		},
	} {
		t.Run(filepath.Base(test.file), func(t *testing.T) {
			p := firstFormats(t)
			first := p.Read(test.file)
			newer := strings.Replace(first, test.version+"1", test.version+"2", 1)
			p.Write(test.file, newer)
			defer p.Write(test.file, first)
			for command := range strings.SplitSeq(test.commands, ", ") {
				r := p.Try("value", strings.Fields(command)...)
				if r.Code != 2 || !strings.Contains(r.Stderr, test.want) {
					t.Errorf("croft %s: exit %d, %s", command, r.Code, r.Stderr)
				}
				must(t, differs(newer, p.Read(test.file)))
			}
		})
	}
}
