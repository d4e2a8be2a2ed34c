package e2e

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/internal/secrets/authority"
)

func (p *platform) writeState(name string, content []byte) {
	p.TB.Helper()
	must(p.TB, os.WriteFile(filepath.Join(p.State, name), content, 0o600))
}

func (p *platform) readState(name string) []byte {
	p.TB.Helper()
	content, err := os.ReadFile(filepath.Join(p.State, name))
	must(p.TB, err)
	return content
}

// awaitFinding waits until status exits 1 and says what is wanted.
func (p *platform) awaitFinding(wanted string) {
	p.TB.Helper()
	eventually(p.TB, "status says "+wanted, func() error {
		if r := p.Try("", "status"); r.Code != 1 || !strings.Contains(r.Stdout, wanted) {
			return errors.New(r.Stdout + r.Stderr)
		}
		return nil
	})
}

func TestAnExpiredCertificateIsFoundAndReplaced(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Up()
	save := func(name string, pair authority.Pair) {
		p.writeState(name+".key", pair.Key)
		p.writeState(name+".crt", pair.Certificate)
	}
	// serve leaves things as they would be had the internal ingress been given its certificate then.
	serve := func(ca authority.Pair, issued time.Time) {
		leaf, err := ca.Issue("*.in.croft.localhost", issued)
		must(t, err)
		save("tls/ca", ca)
		save("tls/traefik-internal", leaf)
		save("config/traefik-internal/tls/server", leaf)
		// Traefik reads the certificate again with its routes.
		const routes = "config/traefik-internal/routes.yml"
		file, err := os.OpenFile(filepath.Join(p.State, routes), os.O_WRONLY|os.O_APPEND, 0)
		must(t, err)
		_, err = file.WriteString("\n")
		must(t, errors.Join(err, file.Close()))
	}

	ca := authority.Pair{Certificate: p.readState("tls/ca.crt"), Key: p.readState("tls/ca.key")}
	serve(ca, time.Now().AddDate(-2, 0, 0))
	p.awaitFinding("certificate has expired")
	if out := p.Up(); !strings.Contains(out, "Restarted traefik-internal.") || strings.Contains(out, "CA") {
		t.Errorf("with an expired certificate, up said:\n%s", out)
	}
	must(t, differs(ca.Certificate, p.readState("tls/ca.crt")))
	p.SignedIn("admin")

	ancient, err := authority.New("croft.localhost", time.Now().AddDate(-11, 0, 0))
	must(t, err)
	serve(ancient, time.Now())
	p.awaitFinding("certificate has expired")
	contains(t, p.Up(), "The local CA is new", "--cacert")
	// The login reaches the provider through the edge, so it has to trust the new one too.
	p.SignedIn("admin").Expect(http.StatusOK, p.URL("notes"))

	must(t, os.Remove(p.Status().CA))
	p.awaitFinding("ca.crt is missing")
	p.Croft("down")
	serve(ancient, time.Now().AddDate(-11, 0, 0))
	contains(t, p.Up(), "The local CA is new")
	p.SignedIn("admin").Expect(http.StatusOK, p.URL("notes"))
}

func TestALostOrDamagedStateFileLosesNoData(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Up()
	storeNote(t, p)
	secrets, password := p.readState("secrets.json"), p.Secret("users/admin")

	for _, name := range []string{"secrets.json", "croft-state.json", "ports.json"} {
		p.writeState(name, []byte("\x00{"))
		if name != "ports.json" {
			p.awaitFinding(name + " is damaged")
			p.Refused("up --detach", name+" is damaged", "delete it")
		}
		must(t, os.Remove(filepath.Join(p.State, name)))
		contains(t, p.Up(), "Nothing has changed")
	}
	must(t, differs(secrets, p.readState("secrets.json")))

	must(t, os.Remove(filepath.Join(p.State, "secrets.json")))
	p.SetSecret("users/guest", "set while the file was gone")
	must(t, differs(password, p.Secret("users/admin")))

	p.writeState("secrets.json", []byte("{"))
	p.Croft("down")
	must(t, differs(string(secrets), string(p.readState("secrets.json"))))
	must(t, differs("{", string(p.readState("secrets.json.damaged"))))

	// While the platform is down, nothing else has the secrets.
	for _, name := range []string{"secrets.json", "croft-state.json", "config", "logs", "run"} {
		must(t, os.RemoveAll(filepath.Join(p.State, name)))
	}
	p.Refused("up --detach", "are gone from", "\n  backup/password\n", "\n  users/admin\n")
	// What the state folder holds tells of the loss even without the record of names.
	must(t, os.Remove(filepath.Join(p.State, "croft-secret-names.json")))
	refusal := p.Try("", "up", "--detach").Stderr
	contains(t, refusal, "\n  backup/password\n", "\n  database/notes\n", "\n  users/admin\n")
	p.Refused("secrets rotate database/notes --local", "are gone from")
	p.Refused("up --detach --new-secret backup/password", "\n  users/admin\n")
	p.Refused("up --detach --new-secret users/nobody", `no generated secret named "users/nobody" is lost`)
	p.Up(advisedFlags(refusal)...)
	contains(t, p.Up(), "Nothing has changed")
	if p.Secret("users/admin") == password {
		t.Error("the password is the same")
	}
	checkNote(t, p)
	p.SignedIn("admin")

	// One secret goes while the platform runs.
	backupPassword := p.Secret("backup/password")
	p.writeState("secrets.json", []byte(strings.Replace(string(p.readState("secrets.json")), backupPassword, "", 1)))
	for _, command := range []string{"up --detach", "backup now"} {
		p.Refused(command, "are gone from", "up --new-secret backup/password")
	}
	p.SetSecret("backup/password", backupPassword)
	contains(t, p.Up(), "Nothing has changed")

	// An older copy of the file is put back.
	const altered = "database/notes is not the value that croft last stored"
	older := p.readState("secrets.json")
	p.Croft("secrets", "rotate", "database/notes", "--local")
	must(t, differs(false, strings.Contains(p.Try("", "up", "--detach").Stderr, "last stored")))
	p.writeState("secrets.json", older)
	for range 2 {
		contains(t, p.Try("", "up", "--detach").Stderr, altered)
	}
	p.SetSecret("database/notes", p.Secret("database/notes"))
	must(t, differs(false, strings.Contains(p.Try("", "up", "--detach").Stderr, "last stored")))
}
