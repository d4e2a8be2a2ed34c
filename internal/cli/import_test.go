package cli

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	composeWithPassword = `services:
  wiki:
    image: example.org/wiki:1.0.0
    restart: always
    ports: ["8080:80"]
    environment:
      SMTP_PASSWORD: ${SMTP_PASSWORD}
`
	importedPassword = "Ab12-from-dotenv"
)

// writeCompose returns the path of a compose file, beside a .env with importedPassword.
func writeCompose(t *testing.T, content string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{"compose.yaml": content, ".env": "SMTP_PASSWORD=" + importedPassword} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "compose.yaml")
}

// topFiles returns the contents of the project's files, without its folders.
func (f folder) topFiles() map[string]string {
	contents := map[string]string{}
	entries, _ := os.ReadDir(f.dir)
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(f.dir, entry.Name()))
		contents[entry.Name()] = string(content)
	}
	return contents
}

func TestImportStoresAPasswordForEveryTarget(t *testing.T) {
	f, file := newFolder(t), writeCompose(t, composeWithPassword)
	imported := f.run("import " + file)
	imported.expect(exitOK, "up -d --images")
	written := f.topFiles()["croft.yaml"]
	if !strings.HasPrefix(written, site) ||
		strings.Contains(written+imported.stdout+imported.stderr, importedPassword) {
		t.Errorf("want the file as it was, and no password:\n%s%s", written, imported.stdout)
	}
	f.run("secrets get WIKI_SMTP_PASSWORD --local").expect(exitOK, importedPassword)
	f.run("secrets get WIKI_SMTP_PASSWORD --cluster").expect(exitOK, importedPassword)

	before := f.topFiles()
	f.run("import "+file).expect(exitCannotRun, "--name")
	f.run("import --name grafana "+file).expect(exitCannotRun, "choose another")
	f.run("import --name Wiki_2 "+file).expect(exitCannotRun, "as in wiki-2")
	f.run("import "+writeCompose(t, "services: [")).expect(exitCannotRun, "compose.yaml:1: this")
	f.run("import absent.yaml").expect(exitCannotRun, "absent.yaml does not exist")
	if !maps.Equal(before, f.topFiles()) {
		t.Error("a refused import changed a file")
	}

	f.run("import --name second "+file).expect(exitOK, "Stored SECOND_SMTP_PASSWORD")
	f.run("remove wiki").expect(exitOK, "wiki")
	f.run("import "+file).expect(exitOK, "Stored WIKI_SMTP_PASSWORD in")
	f.run("remove wiki").expect(exitOK, "wiki")
	other := writeCompose(t, strings.Replace(composeWithPassword, "${SMTP_PASSWORD}", "Cd34-another", 1))
	f.run("import "+other).expect(exitOK, "Stored WIKI_SMTP_PASSWORD_2 in")
	f.run("secrets get WIKI_SMTP_PASSWORD --cluster").expect(exitOK, importedPassword)
}

func TestImportIntoAnEmptyFolder(t *testing.T) {
	f, file := folder{t, t.TempDir()}, writeCompose(t, composeWithPassword)
	newFolder(t) // for its environment

	printed := f.run("import --print " + file)
	printed.expect(exitOK, "Nothing was written")
	isOnlyYAML := strings.HasPrefix(printed.stdout, "# Imported") && strings.HasSuffix(printed.stdout, "_PASSWORD))\n")
	if !isOnlyYAML || len(f.topFiles()) > 0 || strings.Contains(printed.stderr, importedPassword) {
		t.Errorf("--print left %v, and printed:\n%s%s", f.topFiles(), printed.stdout, printed.stderr)
	}

	f.run("import "+file).expect(exitOK, "Wrote a starter croft.yaml")
	f.run("secrets get WIKI_SMTP_PASSWORD --local").expect(exitOK, importedPassword)
	f.run("render --no-check").expect(exitOK, "Files:")
}

func TestImportBesideAClusterMakesNoLocalPlatform(t *testing.T) {
	f := newRenderedFolder(t)
	f.run("import "+writeCompose(t, composeWithPassword)).expect(exitOK, "render, then commit and push")
	f.run("secrets get WIKI_SMTP_PASSWORD").expect(exitOK, importedPassword)
}

func TestImportWithoutTheKeyChangesNothing(t *testing.T) {
	f := newFolder(t)
	before := f.topFiles()
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	f.run("import "+writeCompose(t, composeWithPassword)).expect(exitCannotRun, "store the app's passwords")
	if !maps.Equal(before, f.topFiles()) {
		t.Error("a file was changed")
	}
}

func TestImportSaysWhatIsLeftToDo(t *testing.T) {
	f := newFolder(t)
	imported := f.run("import --no-resolve " + writeCompose(t, `services:
  wiki:
    image: example.org/wiki:latest
    ports: ["80"]
    environment: {LICENSE: "${LICENSE:?}"}
    volumes: [pages:/pages, /var/run/docker.sock:/var/run/docker.sock]
`))
	for _, text := range []string{
		"compose.yaml:3: wiki:latest is no exact version", "compose.yaml:6: the Docker socket",
		"secrets set WIKI_LICENSE --local", "backup load wiki --volume pages FOLDER --local",
		"docs/bringing-data.md", "docs/importing.md", "remove wiki",
	} {
		imported.expect(exitUnhealthy, text)
	}
	f.run("render").expect(exitCannotRun, "CHOOSE-A-VERSION")
}

func TestWhatImportPrintsWorksAsPasted(t *testing.T) {
	f := newFolder(t)
	f.saveSpec(site + "up: {images: true}\n")
	imported := f.run("import " + writeCompose(t, composeWithPassword+"      ADMIN_PASSWORD: changeme\n"))
	const get = "secrets get random/wiki/ADMIN_PASSWORD"
	imported.expect(exitOK, f.dir+" "+get+" --local\n")
	f.run(get).expect(exitCannotRun, "has secrets both for croft up and, in secrets.sops.yaml,")
	f.pipe("chosen", "secrets set random/wiki/ADMIN_PASSWORD --local").expect(exitOK, "is set")
	f.run(get+" --local").expect(exitOK, "chosen")
}

func TestADataFolderNeedsALookOnlyIfItHasContent(t *testing.T) {
	f, file := newFolder(t), writeCompose(t, composeWithPassword+"    volumes: [./data:/data]\n")
	data := filepath.Join(filepath.Dir(file), "data")
	f.run("import --name absent "+file).expect(exitOK, "--volume data FOLDER --local")
	if err := os.Mkdir(data, 0o755); err != nil {
		t.Fatal(err)
	}
	f.run("import --name empty "+file).expect(exitOK, "Added empty")
	if err := os.WriteFile(filepath.Join(data, "db.sqlite3"), []byte("\x00rows"), 0o644); err != nil {
		t.Fatal(err)
	}
	f.run("import --name full "+file).expect(exitUnhealthy, "--volume data "+data+" --local")
	if written := f.topFiles()["croft.yaml"]; strings.Contains(written, "starts empty") {
		t.Errorf("a comment would be untrue after the load:\n%s", written)
	}
}

func TestAFormerAddressNeedsALook(t *testing.T) {
	f := newFolder(t)
	for variable, want := range map[string]string{
		"LD_CSRF_TRUSTED_ORIGINS: https://links.example.net": "links.example.net; if that was the app's address",
		"ALLOWED_HOSTS: localhost,links.example.net":         "write ((host))",
		"TRUSTED_DOMAINS: 10.0.0.1 links.example.net":        "TRUSTED_DOMAINS names links.example.net",
		"ALLOWED_HOSTS: '*'":                                 "",
		"ALLOWED_EMAIL_DOMAINS: example.net":                 "",
		"SMTP_HOST: mail.example.net":                        "",
	} {
		code := exitUnhealthy
		if want == "" {
			code = exitOK
		}
		f.run("import --print "+writeCompose(t, composeWithPassword+"      "+variable+"\n")).expect(code, want)
	}
}
