package e2e

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/croft/croft/e2e/procfs"
)

// storeNote stores a row in the database of the notes app.
func storeNote(t *testing.T, p *platform) {
	t.Helper()
	database := connect(t, p.Report("notes").Env["DATABASE_URL"])
	_, err := database.Exec(t.Context(), "CREATE TABLE notes AS SELECT 'kept' AS note")
	must(t, err)
}

func checkNote(t *testing.T, p *platform) {
	t.Helper()
	if got := queryText(t, connect(t, p.Report("notes").Env["DATABASE_URL"]), "SELECT note FROM notes"); got != "kept" {
		t.Errorf("the note is %q", got)
	}
}

// startBusyQuery gives PostgreSQL a backend that is too busy to notice its postmaster die.
func startBusyQuery(t *testing.T, p *platform) (pid int) {
	t.Helper()
	conn := connect(t, p.Report("notes").Env["DATABASE_URL"]).PgConn()
	conn.Exec(t.Context(), "DO 'BEGIN LOOP END LOOP; END'")
	eventually(t, "the backend is busy", func() error {
		if title := procfs.CommandLine(int(conn.PID())); !strings.Contains(title, " DO") {
			return errors.New(title)
		}
		return nil
	})
	return int(conn.PID())
}

func TestThePlatformRecoversFromEachProgramBeingKilled(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Up()
	storeNote(t, p)
	v := p.SignedIn("admin")
	names := slices.Sorted(maps.Keys(p.PIDs()))
	if len(names) != 13 {
		t.Fatalf("these run: %v", names)
	}
	for _, name := range names {
		doomed := []int{p.Component(name).PID}
		if name == "postgres" {
			doomed = append(doomed, startBusyQuery(t, p))
		}
		must(t, syscall.Kill(doomed[0], syscall.SIGKILL))
		eventually(t, name+" runs again", func() error {
			if c := p.Component(name); c.PID == doomed[0] || c.State != "ready" {
				return fmt.Errorf("%+v", c)
			}
			return nil
		})
		must(t, procfs.AllGone(doomed))
		p.AwaitHealthy()
		v.Expect(http.StatusOK, p.URL("notes"))
	}
	checkNote(t, p)
	p.SignedIn("guest")
	contains(t, p.Croft("logs", "dex"), "was ended by SIGKILL")
}

// foreground starts croft up without --detach, and waits until it reports.
func foreground(t *testing.T, p *platform) (cmd *exec.Cmd, output func() string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	defer file.Close()
	output = func() string {
		content, _ := os.ReadFile(file.Name())
		return string(content)
	}
	cmd = p.Command("up")
	cmd.Stdout, cmd.Stderr = file, file
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	eventually(t, "up reports", func() error {
		if !strings.Contains(output(), "Ctrl-C") {
			return errors.New(output())
		}
		return nil
	})
	return cmd, output
}

// sprawl is an app with a child, and with another that leaves its process group and closes its output.
const sprawl = `  sprawl:
    local:
      command: [sh, -c, 'sleep 600 & setsid sleep 600 >/dev/null 2>&1 & wait']
`

func TestKillingCroftLeavesNoOrphanAndLosesNothing(t *testing.T) {
	t.Parallel()
	shared(t) // obtains the programs, which takes longer than a test waits
	p := newPlatform(t, "small")
	p.Edit("", sprawl)
	cmd, _ := foreground(t, p)
	storeNote(t, p)
	startBusyQuery(t, p)
	v := p.SignedIn("admin")

	processes := procfs.Family(cmd.Process.Pid)
	if len(processes) < 20 {
		t.Fatalf("croft has only %d processes", len(processes))
	}
	must(t, cmd.Process.Kill())
	eventually(t, "nothing is left", func() error { return procfs.AllGone(processes) })
	if r := p.Try("", "status"); r.Code != 1 || !strings.Contains(r.Stderr, "not running") {
		t.Errorf("status: %+v", r)
	}
	p.Up()

	// Again, with no pause before up, and with the guard killed first.
	for _, guardToo := range []bool{false, true} {
		processes = procfs.Family(p.Status().PID)
		if guardToo {
			isGuard := func(pid int) bool { return strings.Contains(procfs.CommandLine(pid), "croft-guard") }
			guard := processes[slices.IndexFunc(processes, isGuard)]
			must(t, syscall.Kill(guard, syscall.SIGKILL))
		}
		must(t, syscall.Kill(processes[0], syscall.SIGKILL))
		p.Up()
		must(t, procfs.AllGone(processes))
	}
	checkNote(t, p)
	v.Expect(http.StatusOK, p.URL("notes")) // another test's platform may have taken the port meanwhile
}

func TestCtrlCStopsEverythingCleanly(t *testing.T) {
	t.Parallel()
	shared(t) // obtains the programs, which takes longer than a test waits
	p := newPlatform(t, "small")
	cmd, output := foreground(t, p)
	contains(t, p.Croft("up"), "Nothing has changed")
	processes := procfs.Family(cmd.Process.Pid)
	must(t, cmd.Process.Signal(os.Interrupt))
	if err := cmd.Wait(); err != nil {
		t.Errorf("up ended with %v:\n%s", err, output())
	}
	must(t, procfs.AllGone(processes))
	logs := p.Croft("logs", "postgres")
	contains(t, logs, "database system is shut down")
	// The server says this to every tenant that is still connected.
	if strings.Contains(logs, "terminating connection") {
		t.Errorf("PostgreSQL stopped before its tenants:\n%s", logs)
	}
}

func TestThePlatformStaysWithinReachOrStops(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Up()
	processes := procfs.Family(p.Status().PID)
	must(t, os.RemoveAll(filepath.Join(p.State, "run", ".control")))
	p.AwaitHealthy()
	must(t, os.Rename(p.State, p.State+".gone"))
	eventually(t, "it has stopped without its state", func() error { return procfs.AllGone(processes) })
}
