package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/logs"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/secrets"
)

// The hidden commands with which croft runs itself. ServeCommand calls [State.Serve] on the folder that follows it,
// and SweepCommand calls [supervisor.Sweep].
const (
	ServeCommand = "internal-serve"
	SweepCommand = "internal-sweep"
)

const (
	proxyKey = "/proxy"
	// sweepTime is more than a killed daemon's guard holds the lock for.
	sweepTime = 10 * time.Second
)

// An order is everything that the daemon is to run.
type order struct {
	// Roster lists every component. One with no process has its State set.
	Roster    health.Components
	Processes []supervisor.Process
	Secrets   secrets.Values
	Sink      *logs.Sink
	// LogStore names the process behind the logs' sink. It stops last, so that it hears the others' last words.
	LogStore string
}

type daemon struct {
	state      State
	supervisor *supervisor.Supervisor
	logs       *logs.Pipeline
	// life ends when the daemon is told to stop, which quit does.
	life context.Context
	quit context.CancelFunc

	// changing guards ports and proxy, and lets one change happen at a time.
	changing sync.Mutex
	ports    portTable
	proxy    net.Listener

	mu    sync.Mutex
	order order
	// held names the processes of the order that a restore has stopped.
	held []string
}

// Serve runs the daemon until ctx ends or a client says to stop, and then stops the platform.
func (s State) Serve(ctx context.Context) error {
	lock, err := s.lockDaemon(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	pipeline, err := logs.Open(s.LogsDir())
	if err != nil {
		return err
	}
	defer pipeline.Close()
	processes, err := s.newSupervisor(pipeline, lock)
	if err != nil {
		return err
	}
	defer processes.Close()
	if err := errors.Join(removeAll(s.path(scratchDir)), makeFolder(s.path(scratchDir), 0o711)); err != nil {
		return err
	}
	control, err := s.listen()
	if err != nil {
		return err
	}

	ctx, quit := context.WithCancel(ctx)
	defer quit()
	d := &daemon{state: s, supervisor: processes, logs: pipeline, life: ctx, quit: quit, ports: portTable{claims: map[int]io.Closer{}}}
	_ = s.readJSON(portsFile, &d.ports.numbers) // without it, ports are chosen afresh
	_ = s.readJSON(heldFile, &d.held)           // without it, none is
	server := &http.Server{Handler: d.routes(), ReadHeaderTimeout: time.Minute}
	go server.Serve(control) //nolint:errcheck // it ends with Shutdown
	d.watch(server, control)
	quit()
	// Until now, someone may have been in the middle of editing it.
	if _, err := s.Secrets().Load(); errors.Is(err, secrets.ErrDamaged) {
		_ = os.Rename(s.path(secretsFile), s.path(damagedSecretsFile)) // if it stays, the next up names it
	}
	d.keepSecrets()
	d.stop()
	return server.Shutdown(context.Background())
}

// watch keeps the daemon within reach of croft down. It returns when its life ends, or the state has been deleted.
func (d *daemon) watch(server *http.Server, control net.Listener) {
	s := d.state
	for ticks := time.Tick(2 * time.Second); s.Exists(); {
		select {
		case <-d.life.Done():
			return
		case <-ticks:
		}
		d.keepSecrets()
		// Something that tidies /tmp may have taken the socket.
		if _, err := os.Lstat(s.controlSocket()); errors.Is(err, fs.ErrNotExist) && s.Exists() {
			_ = control.Close() // nobody can reach it
			if again, err := s.listen(); err == nil {
				control = again
				go server.Serve(control) //nolint:errcheck // it ends with Shutdown
			}
		}
	}
}

// keepSecrets puts back a deleted secrets file. Nothing else has the password of the backups, or the apps' own keys.
func (d *daemon) keepSecrets() {
	d.mu.Lock()
	running := d.order.Secrets
	d.mu.Unlock()
	if len(running) == 0 || d.state.has(secretsFile) || !d.state.Exists() {
		return
	}
	// After a failure, the next call tries again.
	_, _ = d.state.Secrets().File.Update(func(values secrets.Values) error {
		if len(values) == 0 {
			maps.Copy(values, running)
		}
		return nil
	})
}

// lockDaemon waits for whatever an earlier daemon left to be gone.
func (s State) lockDaemon(ctx context.Context) (*os.File, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, sweepTime,
		fmt.Errorf("another croft holds %s and does not answer; end that process", s.path(daemonLock)))
	defer cancel()
	return s.lock(ctx, daemonLock)
}

func (s State) newSupervisor(output supervisor.Output, lock *os.File) (*supervisor.Supervisor, error) {
	account, err := programsAccount()
	if err != nil {
		return nil, err
	}
	return supervisor.New(supervisor.Options{
		Dir: s.path(runDir), Output: output, User: account.credential, Sweeper: []string{SweepCommand}, Lock: lock,
	})
}

// controlSocket is in a folder of its own that only croft's user can enter: secrets pass through it.
func (s State) controlSocket() string {
	return filepath.Join(s.sockets(), ".control", "socket")
}

func (s State) listen() (net.Listener, error) {
	if err := makeFolder(s.sockets(), 0o711); err != nil {
		return nil, err
	}
	if err := s.checkSockets(); err != nil {
		return nil, err
	}
	if err := makeFolder(filepath.Dir(s.controlSocket()), 0o700); err != nil {
		return nil, err
	}
	if err := os.Remove(s.controlSocket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return net.Listen("unix", s.controlSocket())
}

func (d *daemon) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /status", handle(d.status))
	mux.Handle("POST /reserve", handle(d.reserve))
	mux.Handle("POST /apply", handle(d.apply))
	mux.Handle("POST /hold", handle(d.hold))
	mux.Handle("POST /process", handle(d.process))
	mux.Handle("POST /stop", handle(func(context.Context, struct{}) (struct{}, error) {
		d.quit()
		return struct{}{}, nil
	}))
	return mux
}

// handle serves a function as JSON over HTTP.
func handle[In, Out any](f func(context.Context, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&in); err != nil {
			http.Error(w, "the platform was started by another version of croft; run croft down first", http.StatusBadRequest)
			return
		}
		out, err := f(r.Context(), in)
		if err != nil {
			code := http.StatusInternalServerError
			if errors.Is(err, ErrStopping) {
				code = http.StatusServiceUnavailable
			}
			http.Error(w, err.Error(), code)
			return
		}
		_ = json.NewEncoder(w).Encode(out) // the client has gone
	}
}

// status probes every ready process again if examine is set.
func (d *daemon) status(ctx context.Context, examine bool) (Status, error) {
	if d.life.Err() != nil {
		return Status{}, ErrStopping
	}
	// Every up asks this before it makes the secrets that are missing.
	d.keepSecrets()
	processes := d.supervisor.Status()
	if examine {
		processes = d.supervisor.Examine(ctx)
	}
	d.mu.Lock()
	components, held := slices.Clone(d.order.Roster), d.held
	d.mu.Unlock()
	for i := range components {
		c := &components[i]
		if slices.Contains(held, c.Name) {
			c.State, c.Reason = health.Failed, heldReason
		}
		if c.State != "" {
			continue
		}
		c.State = health.Starting
		if process, ok := processes[c.Name]; ok {
			c.State, c.PID, c.Reason = process.State, process.PID, process.Reason
		}
	}
	return Status{PID: os.Getpid(), Components: components, DroppedLines: d.logs.Dropped()}, nil
}

func (d *daemon) reserve(_ context.Context, wishes []portWish) (map[string]int, error) {
	d.changing.Lock()
	defer d.changing.Unlock()
	if d.life.Err() != nil {
		return nil, ErrStopping
	}
	processes := d.supervisor.Status()
	ports := d.ports.reserve(append(wishes, portWish{Key: proxyKey, From: firstBackendPort}), func(owner string) bool {
		if owner == "" {
			return d.proxy != nil
		}
		return processes[owner].PID != 0
	})
	if d.proxy == nil {
		proxy, err := net.Listen("tcp4", address(ports[proxyKey]))
		if err != nil {
			return nil, err
		}
		d.proxy = proxy
		go (&http.Server{Handler: http.HandlerFunc(tunnel), ReadHeaderTimeout: time.Minute}).Serve(proxy) //nolint:errcheck // it ends with stop
	}
	return ports, d.state.writeJSON(portsFile, ports)
}

func (d *daemon) apply(_ context.Context, o order) (supervisor.Changes, error) {
	d.changing.Lock()
	defer d.changing.Unlock()
	if d.life.Err() != nil {
		return supervisor.Changes{}, ErrStopping
	}
	if err := d.logs.Configure(logs.Config{Sink: o.Sink, Secrets: slices.Collect(maps.Values(o.Secrets))}); err != nil {
		return supervisor.Changes{}, err
	}
	d.mu.Lock()
	d.order = o
	d.mu.Unlock()
	defer trimMemory()
	return d.run(), nil
}

func (d *daemon) stop() {
	d.changing.Lock()
	defer d.changing.Unlock()
	d.supervisor.Stop(d.order.LogStore)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	d.logs.Flush(ctx)
	d.supervisor.Stop()
	if d.proxy != nil {
		_ = d.proxy.Close() // its clients are gone
	}
	d.ports.reserve(nil, nil)
}
