package ops

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"sync"

	"github.com/croft/croft/internal/fluxbuild"
)

// buildOffline runs something that builds a Flux repository, with kustomize silenced and cut off from the network.
//
// Kustomize takes no options for either, so the guard is process-wide. While any build runs, the whole process has an
// empty $PATH, an http.DefaultTransport that cannot connect, no os.Stderr or standard logger, and a lazier garbage
// collector. Builds may overlap each other, and all is put back when the last one ends. They should not overlap an
// operation that starts a program or uses the network.
//
// A build only reads, so an interrupt does not wait for it. It then ends in the background, still under the guard.
func buildOffline[T any](ctx context.Context, build func() (T, error)) (T, error) {
	type outcome struct {
		result T
		err    error
	}
	var none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	done := make(chan outcome, 1)
	go func() {
		offline.enter()
		result, err := build()
		offline.leave()
		done <- outcome{result, err}
	}()
	select {
	case <-ctx.Done():
		return none, ctx.Err()
	case o := <-done:
		if errors.Is(o.err, fluxbuild.ErrNoEntry) {
			return none, fmt.Errorf(
				"%w; run it at the top of the repository, or name the folder that Flux applies with --entry", o.err)
		}
		return o.result, o.err
	}
}

var offline offlineGuard

// An offlineGuard counts the builds that are running, so that the first changes the process and the last restores it.
type offlineGuard struct {
	mu     sync.Mutex
	builds int
	undo   []func()
}

func (g *offlineGuard) enter() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.builds++
	if g.builds == 1 {
		g.undo = []func(){silenceStderr(), silenceLogger(), blockHTTP(), emptyPath(), collectLessOften()}
	}
}

func (g *offlineGuard) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.builds--
	if g.builds > 0 {
		return
	}
	for _, undo := range g.undo {
		undo()
	}
}

// silenceStderr hides kustomize's deprecation notices, which it prints for every build and with no file's name.
func silenceStderr() (undo func()) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return func() {}
	}
	before := os.Stderr
	os.Stderr = null
	return func() {
		os.Stderr = before
		null.Close()
	}
}

func silenceLogger() (undo func()) {
	before := log.Writer()
	log.SetOutput(io.Discard)
	return func() { log.SetOutput(before) }
}

var errOffline = errors.New("croft check uses no network")

// blockHTTP is a second line of defence: remote entries are taken out before kustomize sees them.
func blockHTTP() (undo func()) {
	before := http.DefaultTransport
	http.DefaultTransport = &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, errOffline },
	}
	return func() { http.DefaultTransport = before }
}

// emptyPath keeps kustomize from finding git, with which it would clone a remote entry.
func emptyPath() (undo func()) {
	before, wasSet := os.LookupEnv("PATH")
	os.Setenv("PATH", "")
	if !wasSet {
		return func() { os.Unsetenv("PATH") }
	}
	return func() { os.Setenv("PATH", before) }
}

// collectLessOften saves time, since kustomize makes much garbage and keeps little.
func collectLessOften() (undo func()) {
	before := debug.SetGCPercent(800)
	return func() { debug.SetGCPercent(before) }
}
