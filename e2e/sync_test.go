package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/infisical/infisicaltest"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

// Where the app of syncPlatform has its secrets.
const (
	databaseCopy = "/infra/postgres/DATABASE_NOTES"
	appCopy      = "/nodes/core/notes/DATABASE_NOTES"
	apiKeyCopy   = "/nodes/core/notes/API_KEY"
)

// A syncPlatform is a cluster's repository with Infisical as its store. Nothing of it runs.
type syncPlatform struct {
	*platform
	infisical *infisicaltest.Server
}

func newSyncPlatform(t *testing.T) syncPlatform {
	t.Helper()
	p := syncPlatform{makePlatform(t, "small"), infisicaltest.New(t)}
	p.edit("  notes:\n", "  notes:\n    image: example.com/notes:1.0\n")
	p.edit("", "      API_KEY: ((secret.API_KEY))\nsecrets: {store: infisical, address: '"+p.infisical.URL+"', project: home, environment: prod}\n")
	p.croft("init")
	return p
}

// set returns what croft says of the new value.
func (p syncPlatform) set(name, value string) string {
	p.tb.Helper()
	r := p.try(value, "secrets", "set", name)
	if r.code != 0 {
		p.tb.Fatalf("set %s: %s", name, r.stderr)
	}
	return r.stderr
}

// sync checks the exit code, and that no secret was printed. It returns both streams with runs of spaces made one.
func (p syncPlatform) sync(code int, flags ...string) string {
	p.tb.Helper()
	before := p.infisical.Values()
	r := p.try("y\n", append([]string{"secrets", "sync"}, flags...)...)
	output := r.stdout + r.stderr
	if r.code != code {
		p.tb.Fatalf("sync %s: exit %d, want %d\n%s", flags, r.code, code, output)
	}
	for _, values := range []map[string]string{before, p.infisical.Values(), {"the client secret": infisicaltest.ClientSecret}} {
		for key, value := range values {
			if strings.Contains(output, value) {
				p.tb.Errorf("sync printed the value of %s", key)
			}
		}
	}
	return strings.Join(strings.Fields(output), " ")
}

func newSyncedPlatform(t *testing.T) syncPlatform {
	t.Helper()
	p := newSyncPlatform(t)
	p.set("INFISICAL_SYNC_CLIENT_ID", infisicaltest.ClientID)
	p.set("INFISICAL_SYNC_CLIENT_SECRET", infisicaltest.ClientSecret)
	p.set("API_KEY", "key-from-the-file")
	p.croft("render")
	p.sync(0)
	return p
}

func TestSyncLeadsFromAnEmptyProjectToOneInStep(t *testing.T) {
	p := newSyncPlatform(t)
	contains(t, p.sync(2), "run croft render first")
	p.croft("render")
	contains(t, p.sync(2), "croft secrets set INFISICAL_SYNC_CLIENT_ID --cluster croft secrets set INFISICAL_SYNC_CLIENT_SECRET --cluster")
	contains(t, p.set("INFISICAL_SYNC_CLIENT_ID", infisicaltest.ClientID), "croft secrets sync signs in with it")
	p.set("INFISICAL_SYNC_CLIENT_SECRET", "mistyped")
	contains(t, p.sync(2), "Invalid credentials", "check INFISICAL_SYNC_CLIENT_ID and INFISICAL_SYNC_CLIENT_SECRET")
	if failures := p.infisical.FailedLogins(); failures != 1 {
		t.Errorf("%d failed logins", failures)
	}
	p.set("INFISICAL_SYNC_CLIENT_SECRET", infisicaltest.ClientSecret)

	contains(t, p.sync(1, "--check"), "missing "+databaseCopy, "missing "+appCopy, "more are not in Infisical yet")
	if p.infisical.HasFolder("/infra") {
		t.Error("--check made a folder")
	}

	p.infisical.Limit(4, "0")
	contains(t, p.sync(1), "rate limit", "filed "+databaseCopy, "filed "+appCopy, "API_KEY is missing at "+apiKeyCopy)
	password, values := strings.TrimSpace(p.croft("secrets", "get", "database/notes")), p.infisical.Values()
	if values[databaseCopy] != password || values[appCopy] != password {
		t.Error("the copies are not the password in the file")
	}
	for key, value := range values {
		if value == infisicaltest.ClientID || value == infisicaltest.ClientSecret || strings.HasPrefix(value, "AGE-SECRET-KEY") {
			t.Errorf("%s holds a credential that is not the cluster's to read", key)
		}
	}

	// A supplied secret may be in the console alone.
	p.infisical.Set(apiKeyCopy, "key-from-the-console")
	p.infisical.Set("/nodes/core/gone/TOKEN", "left-behind")
	if got, want := p.sync(0, "--check"), "read by nothing /nodes/core/gone/TOKEN Infisical is in step."; !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	contains(t, strings.Join(strings.Fields(p.croft("secrets", "list")), " "), "API_KEY supplied left to Infisical notes")
	contains(t, p.try("", "secrets", "get", "API_KEY").stderr, "Infisical's console")
}

func TestSyncOverwritesDriftOnlyWhenToldTo(t *testing.T) {
	p := newSyncedPlatform(t)
	want := p.infisical.Values()
	p.infisical.Set(databaseCopy, "changed-in-the-console")
	p.infisical.Delete(appCopy)
	contains(t, p.set("API_KEY", "another-key"), "The next croft secrets sync passes it on")
	want[apiKeyCopy] = "another-key"

	// The "y" on standard input is no answer, since that is not a terminal.
	drifted := p.infisical.Values()
	contains(t, p.sync(1), "differs "+databaseCopy, "missing "+appCopy, "differs "+apiKeyCopy, "croft secrets sync --overwrite")
	p.sync(2, "--check", "--overwrite")
	if !maps.Equal(p.infisical.Values(), drifted) {
		t.Fatal("sync wrote without being told to")
	}

	p.infisical.RequireApproval("/infra/postgres")
	contains(t, p.sync(1, "--overwrite"), "held for approval "+databaseCopy, "missing "+appCopy, "overwritten "+apiKeyCopy)
	p.infisical.Approve()
	contains(t, p.sync(0), "filed "+appCopy)
	if !maps.Equal(p.infisical.Values(), want) {
		t.Error("Infisical does not hold the file's values")
	}
}

func TestSyncHasNothingToDoWithoutInfisical(t *testing.T) {
	p := makePlatform(t, "small")
	contains(t, p.croft("secrets", "sync"), "nothing to sync", "SOPS")
	with := newSyncPlatform(t)
	contains(t, with.sync(0, "--local"), "nothing to sync", "croft up")
	if requests := with.infisical.Requests(); len(requests) > 0 {
		t.Errorf("--local sent %q", requests)
	}
}

func TestARemotesPasswordIsFiledObscuredOrLeftToTheConsole(t *testing.T) {
	t.Parallel()
	p := newSyncPlatform(t)
	p.edit("", "remotes: {box: {type: sftp, options: {host: box.test, pass: ((secret.BOX_PASS))}}}\n")
	p.set("INFISICAL_SYNC_CLIENT_ID", infisicaltest.ClientID)
	p.set("INFISICAL_SYNC_CLIENT_SECRET", infisicaltest.ClientSecret)
	p.set("API_KEY", "an API key")
	p.croft("render")
	const filed = "/infra/csi-driver-rclone/OBSCURED_BOX_PASS"
	want := "missing at " + filed + "; enter what rclone obscure makes of BOX_PASS in Infisical's console, or run croft secrets set BOX_PASS --cluster, render and sync"
	if output := p.sync(1); !strings.Contains(output, want) {
		t.Errorf("with no password: %s", output)
	}
	p.set("BOX_PASS", "as typed")
	if output := p.sync(2); !strings.Contains(output, "run croft render first") {
		t.Errorf("before a render: %s", output)
	}
	p.croft("render")
	p.sync(0)
	if value := p.infisical.Values()[filed]; value == "" || strings.Contains(value, "as typed") {
		t.Errorf("it is filed as %q", value)
	}
}

func TestARotatedPasswordIsFiledForTheDatabaseAndItsAppTogether(t *testing.T) {
	t.Parallel()
	p := newSyncedPlatform(t)
	want := p.infisical.Values()
	old := want[appCopy]
	p.croft("secrets", "rotate", "database/notes")
	password := strings.TrimSpace(p.croft("secrets", "get", "database/notes"))
	want[appCopy], want[databaseCopy] = password, password
	if got := p.infisical.Values(); password == old || !maps.Equal(got, want) {
		t.Errorf("after the rotation: %v", differs(want, got))
	}
}

func TestSyncFilesNoPasswordThatWasEditedIntoSomethingElse(t *testing.T) {
	p := newSyncedPlatform(t)
	before := p.infisical.Values()
	t.Setenv("SOPS_AGE_KEY_FILE", p.dir+".key")
	store, err := sopsfile.Open(p.dir)
	must(t, err)
	_, err = store.Update(func(values secrets.Values) error { values["database/notes"] = "it's mine"; return nil })
	must(t, err)
	p.refused("secrets sync --overwrite", "database/notes", "set it again")
	must(t, differs(before, p.infisical.Values()))
}
