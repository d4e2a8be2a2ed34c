package rendered

import (
	"bytes"
	"cmp"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

const patience = 3 * time.Minute

// obtain returns the executable of one of croft's pins, or of one in another catalogue.
func obtain(t *testing.T, catalogue fs.FS, name string) string {
	t.Helper()
	// The caches and the settings of go and micromamba are in the user's own folders.
	for name, value := range userFolders {
		defer t.Setenv(name, os.Getenv(name))
		t.Setenv(name, value)
	}
	dir, err := programs.DefaultDir()
	check(t, err)
	cache, pins := programs.Cache{Dir: dir}, []plan.Program{{Pin: name}}
	var results map[plan.Program]programs.Result
	if catalogue == nil {
		results = cache.Obtain(t.Context(), pins, nil)
	} else {
		results, err = cache.ObtainFrom(t.Context(), catalogue, pins, nil)
	}
	check(t, cmp.Or(err, results[pins[0]].Err))
	return results[pins[0]].Command[0]
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func daemon(t *testing.T, program string, args ...string) {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &log, &log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, cmd.Start())
	t.Cleanup(func() {
		if err := cmd.Wait(); cmd.ProcessState.Exited() {
			t.Errorf("%s ended by itself: %v\n%s", program, err, &log)
		}
	})
}
