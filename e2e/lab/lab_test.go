//go:build full

package lab

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

const ownerVariable = "LAB_TEST_OWNER"

func TestMain(m *testing.M) {
	if os.Getenv(ownerVariable) == "" {
		os.Exit(m.Run())
	}
	if err := ownALab(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// ownALab starts one with a daemon, prints the paths that exist because of it, and waits to be killed.
func ownALab() error {
	l, err := StartNetwork(context.Background())
	if err != nil {
		return err
	}
	if err := l.Core.daemon("sleep", "600"); err != nil {
		return err
	}
	paths := []string{l.dir, l.Core.namespace, l.Workstation.namespace}
	for _, h := range l.cgroups {
		paths = append(paths, h.dir)
	}
	fmt.Println(strings.Join(paths, "\t"))
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func TestFullNothingOutlivesAKilledOwner(t *testing.T) {
	owner := exec.Command(os.Args[0])
	owner.Env, owner.Stderr = append(os.Environ(), ownerVariable+"=1"), os.Stderr
	_, err := owner.StdinPipe()
	must(t, err)
	output, err := owner.StdoutPipe()
	must(t, err)
	must(t, owner.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	paths := strings.Split(strings.TrimSpace(line), "\t")
	for _, path := range paths {
		_, err := os.Stat(path)
		must(t, err)
	}

	must(t, owner.Process.Kill())
	if owner.Wait() == nil {
		t.Fatal("the owner ended by itself")
	}
	must(t, Await(t.Context(), time.Minute, func(context.Context) error {
		for _, path := range paths {
			if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%s remains", path)
			}
		}
		return nil
	}))
}

func TestFullHostsAreConfined(t *testing.T) {
	l, err := StartNetwork(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })

	for _, h := range []*Host{l.Workstation, l.Outsider, &l.Core.Host, &l.Gate.Host} {
		if routes, err := h.Run(t.Context(), "ip", "route", "show", "default"); err != nil || routes != "" {
			t.Errorf("%s has the default routes %q (%v)", h.Name, routes, err)
		}
		if _, err := h.Run(t.Context(), "test", "!", "-w", "/proc/sys/vm/swappiness"); err != nil {
			t.Errorf("%s may write the machine's settings: %v", h.Name, err)
		}
	}

	listener, err := l.Gate.Listen(":443")
	must(t, err)
	defer listener.Close()
	for _, c := range []struct {
		from *Host
		to   string
		want error
	}{
		{l.Workstation, l.Gate.Mesh, nil},
		{l.Workstation, l.Gate.Public, syscall.ENETUNREACH},
		{l.Outsider, l.Gate.Public, nil},
		{l.Outsider, l.Gate.Mesh, syscall.ENETUNREACH},
		{&l.Core.Host, l.Gate.tunnel(), nil},
	} {
		conn, err := c.from.DialContext(t.Context(), "tcp", c.to+":443")
		if !errors.Is(err, c.want) {
			t.Errorf("from %s to %s: got %v, want %v", c.from.Name, c.to, err, c.want)
		}
		if err == nil {
			must(t, conn.Close())
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
