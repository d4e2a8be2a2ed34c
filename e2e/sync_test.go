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
	p.Edit("  notes:\n", "  notes:\n    image: example.com/notes:1.0\n")
	p.Edit("", "      API_KEY: ((secret.API_KEY))\n")
	p.Edit("", "secrets: {store: infisical, address: '"+p.infisical.URL+"', project: home, environment: prod}\n")
	p.Croft("init")
	return p
}

// set returns what croft says of the new value.
func (p syncPlatform) set(name, value string) string {
	p.TB.Helper()
	r := p.Try(value, "secrets", "set", name)
	if r.Code != 0 {
		p.TB.Fatalf("set %s: %s", name, r.Stderr)
	}
	return r.Stderr
}

// sync checks the exit code, and that no secret was printed. It returns both streams with runs of spaces made one.
func (p syncPlatform) sync(code int, flags ...string) string {
	p.TB.Helper()
	before := p.infisical.Values()
	r := p.Try("y\n", append([]string{"secrets", "sync"}, flags...)...)
	output := r.Stdout + r.Stderr
	if r.Code != code {
		p.TB.Fatalf("sync %s: exit %d, want %d\n%s", flags, r.Code, code, output)
	}
	credentials := map[string]string{"the client secret": infisicaltest.ClientSecret}
	for _, values := range []map[string]string{before, p.infisical.Values(), credentials} {
		for key, value := range values {
			if strings.Contains(output, value) {
				p.TB.Errorf("sync printed the value of %s", key)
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
	p.Croft("render")
	p.sync(0)
	return p
}

func TestSyncLeadsFromAnEmptyProjectToOneInStep(t *testing.T) {
	p := newSyncPlatform(t)
	contains(t, p.sync(2), "run croft render first")
	p.Croft("render")
	contains(t, p.sync(2), "croft secrets set INFISICAL_SYNC_CLIENT_ID --cluster "+
		"croft secrets set INFISICAL_SYNC_CLIENT_SECRET --cluster")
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
	password, values := strings.TrimSpace(p.Croft("secrets", "get", "database/notes")), p.infisical.Values()
	if values[databaseCopy] != password || values[appCopy] != password {
		t.Error("the copies are not the password in the file")
	}
	for key, value := range values {
		isSyncLogin := value == infisicaltest.ClientID || value == infisicaltest.ClientSecret
		if isSyncLogin || strings.HasPrefix(value, "AGE-SECRET-KEY") {
			t.Errorf("%s holds a credential that is not the cluster's to read", key)
		}
	}

	// A supplied secret may be in the console alone.
	p.infisical.Set(apiKeyCopy, "key-from-the-console")
	p.infisical.Set("/nodes/core/gone/TOKEN", "left-behind")
	const want = "read by nothing /nodes/core/gone/TOKEN Infisical is in step."
	if got := p.sync(0, "--check"); !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	listed := strings.Join(strings.Fields(p.Croft("secrets", "list")), " ")
	contains(t, listed, "API_KEY supplied left to Infisical notes")
	contains(t, p.Try("", "secrets", "get", "API_KEY").Stderr, "Infisical's console")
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
	contains(t, p.sync(1),
		"differs "+databaseCopy, "missing "+appCopy, "differs "+apiKeyCopy, "croft secrets sync --overwrite")
	p.sync(2, "--check", "--overwrite")
	if !maps.Equal(p.infisical.Values(), drifted) {
		t.Fatal("sync wrote without being told to")
	}

	p.infisical.RequireApproval("/infra/postgres")
	contains(t, p.sync(1, "--overwrite"),
		"held for approval "+databaseCopy, "missing "+appCopy, "overwritten "+apiKeyCopy)
	p.infisical.Approve()
	contains(t, p.sync(0), "filed "+appCopy)
	if !maps.Equal(p.infisical.Values(), want) {
		t.Error("Infisical does not hold the file's values")
	}
}

func TestSyncHasNothingToDoWithoutInfisical(t *testing.T) {
	p := makePlatform(t, "small")
	contains(t, p.Croft("secrets", "sync"), "nothing to sync", "SOPS")
	with := newSyncPlatform(t)
	contains(t, with.sync(0, "--local"), "nothing to sync", "croft up")
	if requests := with.infisical.Requests(); len(requests) > 0 {
		t.Errorf("--local sent %q", requests)
	}
}

func TestARemotesPasswordIsFiledObscuredOrLeftToTheConsole(t *testing.T) {
	t.Parallel()
	p := newSyncPlatform(t)
	p.Edit("", "remotes: {box: {type: sftp, options: {host: box.test, pass: ((secret.BOX_PASS))}}}\n")
	p.set("INFISICAL_SYNC_CLIENT_ID", infisicaltest.ClientID)
	p.set("INFISICAL_SYNC_CLIENT_SECRET", infisicaltest.ClientSecret)
	p.set("API_KEY", "an API key")
	p.Croft("render")
	const filed = "/infra/csi-driver-rclone/OBSCURED_BOX_PASS"
	want := "missing at " + filed + "; enter what rclone obscure makes of BOX_PASS in Infisical's console, " +
		"or run croft secrets set BOX_PASS --cluster, render and sync"
	if output := p.sync(1); !strings.Contains(output, want) {
		t.Errorf("with no password: %s", output)
	}
	p.set("BOX_PASS", "as typed")
	if output := p.sync(2); !strings.Contains(output, "run croft render first") {
		t.Errorf("before a render: %s", output)
	}
	p.Croft("render")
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
	p.Croft("secrets", "rotate", "database/notes")
	password := strings.TrimSpace(p.Croft("secrets", "get", "database/notes"))
	want[appCopy], want[databaseCopy] = password, password
	if got := p.infisical.Values(); password == old || !maps.Equal(got, want) {
		t.Errorf("after the rotation: %v", differs(want, got))
	}
}

func TestSyncFilesNoPasswordThatWasEditedIntoSomethingElse(t *testing.T) {
	p := newSyncedPlatform(t)
	before := p.infisical.Values()
	t.Setenv("SOPS_AGE_KEY_FILE", p.Dir+".key")
	store, err := sopsfile.Open(p.Dir)
	must(t, err)
	_, err = store.Update(func(values secrets.Values) error { values["database/notes"] = "it's mine"; return nil })
	must(t, err)
	p.Refused("secrets sync --overwrite", "database/notes", "set it again")
	must(t, differs(before, p.infisical.Values()))
}
