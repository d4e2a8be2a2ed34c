package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/croft/croft/e2e/procfs"
)

func TestValuesArriveAsTyped(t *testing.T) {
	p := shared(t)
	got := p.Report("echo-app")
	const typed = `$X ${X} $$ $(X) {{ x }} %{X} \n ((x))`
	const file = "$X ${X} $$ $(X) {{ x }} ((not.a.reference)) " + oddSecret + "\n"
	for name, pair := range map[string][2]string{
		"an argument":              {strings.Join(got.Args, "|"), "$X ${X} $$ $(X) {{ x }}"},
		"a variable":               {got.Env["TYPED"], typed},
		"a number":                 {got.Env["NUMBER"], "1.10"},
		"a secret in a variable":   {got.Env["COMPOSED"], "before " + oddSecret + " after"},
		"a file":                   {got.Files["TYPED_FILE"], file},
		"what init wrote":          {got.Files["MADE_FILE"], typed},
		"the shell's own variable": {got.Env["INHERITED"], ""},
	} {
		if diff := cmp.Diff(pair[1], pair[0]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	// Gatus expands variables in its own file. The app prints the header that it sends, in hexadecimal.
	want := fmt.Sprintf("token %x\n", `typed $X ${X} $$ "q" `+oddSecret)
	eventually(t, "Gatus has sent its header", func() error {
		if logs := p.Croft("logs", "inner"); !strings.Contains(logs, want) {
			return fmt.Errorf("want %q in:\n%s", want, logs)
		}
		return nil
	})
}

func TestReferencesLeadWhereTheySay(t *testing.T) {
	p := shared(t)
	env := p.Report("echo-app").Env
	if env["URL"] != p.URL("echo-app") || env["HOST"] != "echo.in.croft.localhost" {
		t.Errorf("url is %q and host is %q", env["URL"], env["HOST"])
	}
	if env["INNER"] != p.Direct("inner", "http") {
		t.Errorf("the other app's url is %q", env["INNER"])
	}
	own, other := env["OWN"], p.Report("family").Env["SHARED"]
	if own != other || own != p.Secret("random/echo-app/KEY") {
		t.Errorf("the random value is %q in its app and %q in the other", own, other)
	}
	if c := p.Component("inner"); c.URL != "" {
		t.Errorf("an app with expose: none is at %s", c.URL)
	}
	if c := p.Component("elsewhere"); c.State != "cluster-only" || c.PID != 0 {
		t.Errorf("an app without local is %+v", c)
	}
}

func TestExecRunsACommandAsAComponentRuns(t *testing.T) {
	p := shared(t)
	app := p.Report("echo-app")
	r := p.Try(`printf '%s|' "$COMPOSED" "$INHERITED" "$(id -u)" "$(pwd)"; exit 7`, "exec", "echo-app")
	want := fmt.Sprintf("7 %s||%d|%s|", app.Env["COMPOSED"], app.UID, p.Dir)
	must(t, differs(want, fmt.Sprint(r.Code, " ", r.Stdout+r.Stderr)))
	session := p.Croft("exec", "postgres", "psql", "reader", "-Atc", "SELECT current_database(), user")
	must(t, differs("reader|postgres\n", session))
	for command, cause := range map[string]string{
		"raeder":          `did you mean "reader"`,
		"elsewhere":       "no local key",
		"reader -- nohow": `no command "nohow"`,
	} {
		p.Refused("exec "+command, cause)
	}
}

func TestNoProgramRunsAsRoot(t *testing.T) {
	for name, pid := range shared(t).PIDs() {
		if uid := procfs.Status(pid, "Uid"); uid == "0" || uid == "" {
			t.Errorf("%s runs as uid %q", name, uid)
		}
	}
}

func TestNoSecretIsInAnArgumentListOrALog(t *testing.T) {
	p := shared(t)
	v := p.SignedIn("admin")
	leak := "leaked " + p.Report("echo-app").Env["DATABASE_URL"] + "\n"
	v.Do(v.Request(http.MethodPost, p.URL("echo-app")+"/print", strings.NewReader(leak)))
	eventually(t, "the line is stored", func() error {
		if len(searchLogs(p, `leaked "[redacted]"`)) == 0 {
			return fmt.Errorf("not among %v", searchLogs(p, "leaked"))
		}
		return nil
	})

	places := map[string]string{"croft logs": p.Croft("logs", "-n", "-1"), "croft status": p.Croft("status", "--json")}
	for _, pid := range procfs.Family(p.Status().PID) {
		places["the argument lists"] += procfs.CommandLine(pid)
	}
	for _, line := range searchLogs(p, "*") {
		places["VictoriaLogs"] += line.Message
	}
	secrets := p.Secrets()
	if len(secrets) < 10 {
		t.Fatalf("only %d secrets are listed", len(secrets))
	}
	for name, value := range secrets {
		for place, text := range places {
			if strings.Contains(text, value) {
				t.Errorf("%s is in %s", name, place)
			}
		}
	}
}

func connect(tb testing.TB, connection string) *pgx.Conn {
	tb.Helper()
	conn, err := pgx.Connect(tb.Context(), connection)
	must(tb, err)
	tb.Cleanup(func() { _ = conn.Close(tb.Context()) })
	return conn
}

func queryText(tb testing.TB, conn *pgx.Conn, sql string) string {
	tb.Helper()
	var text string
	must(tb, conn.QueryRow(tb.Context(), sql).Scan(&text))
	return text
}

func TestATenantOwnsItsDatabaseAndCannotOpenAnother(t *testing.T) {
	p := shared(t)
	own := p.Report("echo-app").Env["DATABASE_URL"]
	if !regexp.MustCompile(`^postgresql://echoapp:[A-Za-z0-9]{32}@127\.0\.0\.1:\d+/echoapp\?`).MatchString(own) {
		t.Fatalf("the database's URL is %s", own)
	}
	conn := connect(t, own)
	for sql, want := range map[string]string{
		"SELECT pg_get_userbyid(datdba)::text FROM pg_database WHERE datname = current_database()":   "echoapp",
		"SELECT (rolsuper OR rolcreatedb OR rolcreaterole)::text FROM pg_roles WHERE rolname = user": "false",
		"SELECT similarity('croft', 'croft')::text":                                                  "1",
	} {
		if got := queryText(t, conn, sql); got != want {
			t.Errorf("%s: %q, want %q", sql, got, want)
		}
	}

	for _, other := range []string{"reader", "dex", "gatus", "postgres", "template1"} {
		_, err := pgx.Connect(t.Context(), strings.Replace(own, "/echoapp?", "/"+other+"?", 1))
		if err == nil || !strings.Contains(err.Error(), "pg_hba.conf rejects") {
			t.Errorf("opening %s: %v, want a rejection", other, err)
		}
	}
	_, err := pgx.Connect(t.Context(), strings.ReplaceAll(own, "echoapp", "reader"))
	if err == nil || !strings.Contains(err.Error(), "password authentication failed") {
		t.Errorf("posing as another tenant: %v", err)
	}
}

func TestTheSuperuserHasNoPasswordAndComesInOverTheSocket(t *testing.T) {
	p := shared(t)
	port := p.Component("postgres").Ports["postgres"]
	_, err := pgx.Connect(t.Context(), fmt.Sprintf("postgresql://postgres@127.0.0.1:%d/postgres?sslmode=disable", port))
	if err == nil || !strings.Contains(err.Error(), "pg_hba.conf rejects") {
		t.Errorf("the superuser over TCP: %v, want a rejection", err)
	}
	folder := strings.ReplaceAll(filepath.Join(p.State, "run", "postgres"), "'", `\'`)
	conn := connect(t, fmt.Sprintf("host='%s' port=%d user=postgres", folder, port))
	got := queryText(t, conn, "SELECT system_user || ' ' || (rolpassword IS NULL) FROM pg_authid WHERE rolname = user")
	if !regexp.MustCompile(`^peer:\S+ true$`).MatchString(got) {
		t.Errorf("method and lack of password: %q", got)
	}
}
