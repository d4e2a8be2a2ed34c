// Package backups holds the tests of backups and rotation that both targets have to pass.
package backups

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/e2e/echo/report"
)

// App is the entry in croft.yaml's apps that the tests back up, for a target to complete with how it runs.
//
//go:embed app.yaml
var App string

const app = "ledger"

// A Target is a running platform that has App.
type Target struct {
	// Neighbour is the database of another tenant.
	Neighbour string
	// Repository is the folder that holds restic's repository, on this machine.
	Repository string
	// Croft returns a command that works on this target, and that gets SIGKILL when ctx ends.
	Croft func(ctx context.Context, args ...string) *exec.Cmd
	// Signal sends a signal to the croft that such a command has started.
	Signal func(*os.Process, os.Signal) error
	// Psql returns a command that connects as the superuser, unless its arguments have a URL.
	Psql func(ctx context.Context, args ...string) *exec.Cmd
	// Shell returns a command that runs a script in the app's volume, where restic opens the repository.
	Shell func(ctx context.Context, script string) *exec.Cmd
	// Instances tells each component's running process from any other that it has had.
	Instances func(t *testing.T) map[string]string
	// URL returns the URL of a component.
	URL func(t *testing.T, component string) string
	// SignIn returns a client that has signed in at a URL.
	SignIn func(t *testing.T, url string) *http.Client
	// Deploy does what is left to do after a rotation.
	Deploy func(t *testing.T)
	// Expire has a namespace's old snapshots expire now.
	Expire func(t *testing.T, namespace string)
}

// A run joins a target to the test that is using it.
type run struct {
	Target
	t *testing.T
}

func (r run) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r run) output(cmd *exec.Cmd, input string) string {
	r.t.Helper()
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("%v: %v\n%s%s", cmd.Args[max(0, len(cmd.Args)-3):], err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// croft demands an exit code, and that the output holds all that is wanted.
func (r run) croft(code int, command string, wanted ...string) string {
	r.t.Helper()
	cmd := r.Croft(r.t.Context(), strings.Fields(command)...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		r.t.Fatalf("croft %s: %v, want exit %d\n%s", command, err, code, out)
	}
	for _, want := range wanted {
		if !bytes.Contains(out, []byte(want)) {
			r.t.Fatalf("croft %s did not print %q:\n%s", command, want, out)
		}
	}
	return string(out)
}

// kill runs croft until it prints a line that starts with step.
func (r run) kill(step, command string) {
	r.t.Helper()
	if r.signal(os.Kill, step, command) == nil {
		r.t.Fatalf("croft %s ended before it could be killed", command)
	}
}

// signal sends croft a signal when it prints a line that starts with step, and returns how croft then ends.
func (r run) signal(signal os.Signal, step, command string) error {
	r.t.Helper()
	cmd := r.Croft(r.t.Context(), strings.Fields(command)...)
	progress, err := cmd.StderrPipe()
	r.must(errors.Join(err, cmd.Start()))
	var seen []string
	for lines := bufio.NewScanner(progress); lines.Scan(); seen = append(seen, lines.Text()) {
		if strings.HasPrefix(lines.Text(), step) {
			// Ctrl-C also ends whatever reads the output, such as tee.
			r.must(errors.Join(r.Signal(cmd.Process, signal), progress.Close()))
			return cmd.Wait()
		}
	}
	r.t.Fatalf("croft %s never printed %q: %v\n%s", command, step, cmd.Wait(), strings.Join(seen, "\n"))
	return nil
}

func (r run) psql(database string) *exec.Cmd {
	return r.Psql(r.t.Context(),
		"--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1", "--dbname="+database)
}

func (r run) sql(database, script string) string {
	r.t.Helper()
	return r.output(r.psql(database), script)
}

func (r run) shell(script string) string {
	r.t.Helper()
	return r.output(r.Shell(r.t.Context(), "set -e\n"+script), "")
}

func (r run) equal(what, got, want string) {
	r.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// eventually is patient, because machines are busy.
func (r run) eventually(check func() error) {
	r.t.Helper()
	deadline := time.Now().Add(3 * time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			r.t.Fatal("gave up waiting: ", err)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// report waits for the app to serve, and returns what it sees.
func (r run) report(client *http.Client) (seen report.Report) {
	r.t.Helper()
	url := r.URL(r.t, app)
	r.eventually(func() error {
		response, err := client.Get(url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if err := json.NewDecoder(response.Body).Decode(&seen); err != nil {
			return fmt.Errorf("%s answered %s: %w", url, response.Status, err)
		}
		return nil
	})
	return seen
}
