package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/cgroup"
	"github.com/croft/croft/internal/local/logs"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/scheduler"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/notify"
	"github.com/croft/croft/internal/secrets"
)

// The hidden commands with which croft runs itself. ServeCommand calls [State.Serve] on the folder that follows it,
// SweepCommand calls [supervisor.Sweep], and EngineCommand calls [podman.Serve]. DutyCommand carries out a [Duty].
const (
	ServeCommand  = "internal-serve"
	SweepCommand  = "internal-sweep"
	EngineCommand = "internal-engine"
	DutyCommand   = "internal-duty"
)

const (
	proxyKey = "/proxy"
	// sweepTime is more than a killed daemon's guard holds the lock for.
	sweepTime = 10 * time.Second
)

// A desiredState is everything that the daemon is to run.
type desiredState struct {
	// Roster lists every component. One with no process has its State set.
	Roster    health.Components
	Processes []supervisor.Process
	// Jobs lists those of the processes that run on a schedule. The others are kept running.
	Jobs    []job `json:",omitempty"`
	Secrets secrets.Values
	Sink    *logs.Sink
	// Published lists the ports on which the daemon listens for the apps.
	Published []publication `json:",omitempty"`
	// Passages lists where it does so on a server.
	Passages []passage `json:",omitempty"`
	// LogStore names the process behind the logs' sink. It stops last, so that it hears the others' last words.
	LogStore string
	// Apps names the components that are the user's.
	Apps []string `json:",omitempty"`
	// Evaluator names the process that evaluates the alerts, if there is one, and EvaluatorNeeds those that feed it.
	Evaluator      string   `json:",omitempty"`
	EvaluatorNeeds []string `json:",omitempty"`
	// Notifier is nil unless the platform is a server that has receivers of alerts.
	Notifier *notify.Config `json:",omitempty"`
	// FrontPages holds the URL of each component for which [plan.Component.NeedsFrontPageProbe] holds.
	FrontPages map[string]string
	// Upstreams holds the probe of each component that is a route to a server on this machine.
	Upstreams map[string]upstreamProbe `json:",omitempty"`
	// Entrances and Hosts say where a server's ingresses listen, and for which names.
	Entrances []entrance   `json:",omitempty"`
	Hosts     []servedHost `json:",omitempty"`

	// warnings are for the user, and are not sent to the daemon.
	warnings []string
}

type daemon struct {
	state      State
	supervisor *supervisor.Supervisor
	jobs       *scheduler.Scheduler
	engine     *podman.Engine
	logs       *logs.Pipeline
	notifier   *notify.Notifier
	// life ends when the daemon is told to stop, which quit does.
	life context.Context
	quit context.CancelFunc

	// changing guards ports, proxy and pausing, and lets one change happen at a time.
	changing sync.Mutex
	ports    portTable
	proxy    net.Listener
	// pausing names the components that a backup is about to stop, once their jobs have finished.
	pausing []string

	mu      sync.Mutex
	desired desiredState
	// held names the components that a restore has stopped, and paused those that a backup has.
	held, paused []string
	// startFailure says why the service last failed to resume its server.
	startFailure string

	audits            auditCache
	shownCertificates certificateCache

	passages passages
	// nameServer is the machine's, as the containers were last started with.
	nameServer string
	// whyNoLimits is nil if a server's programs can be held to their resources.
	whyNoLimits error

	// applied holds a token from each apply until [daemon.repeatOrders] has seen it.
	applied chan struct{}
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
	engine := &podman.Engine{Client: s.engine(), Arguments: []string{EngineCommand}, Lock: lock}
	defer engine.Close()
	d := &daemon{state: s, engine: engine, logs: pipeline, ports: newPortTable(), nameServer: nameServer()}
	if d.supervisor, err = d.newSupervisor(lock); err != nil {
		return err
	}
	defer d.supervisor.Close()
	if err := s.emptyScratch(); err != nil {
		return err
	}
	control, err := s.listen()
	if err != nil {
		return err
	}

	d.life, d.quit = context.WithCancel(ctx)
	defer d.quit()
	_ = s.readJSON(portsFile, &d.ports.numbers) // without it, ports are chosen afresh
	_ = s.readJSON(heldFile, &d.held)           // without it, none is
	d.jobs = d.newScheduler()
	d.applied = make(chan struct{}, 1)
	go d.repeatOrders()
	awaitNotifier := d.startNotifier()
	server := &http.Server{Handler: d.routes(), ReadHeaderTimeout: time.Minute}
	go server.Serve(control) //nolint:errcheck // it ends with Shutdown
	d.watch(server, control)
	d.quit()
	// Until now, someone may have been in the middle of editing it.
	if _, err := s.Secrets().Load(); errors.Is(err, secrets.ErrDamaged) && !s.Server {
		_ = os.Rename(s.path(secretsFile), s.path(damagedSecretsFile)) // if it stays, the next up names it
	}
	d.restoreSecretsFile()
	d.stop()
	awaitNotifier()
	return server.Shutdown(context.Background())
}

// emptyScratch keeps the folder itself, which could not be made again on a full disk.
func (s State) emptyScratch() error {
	if err := makeFolder(s.path(scratchDir), 0o711); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.path(scratchDir))
	for _, entry := range entries {
		// What a container left cannot be removed once the machine has lost the means to run one, and harms nothing.
		if err := removeAll(s.path(scratchDir, entry.Name())); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return err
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
		d.restoreSecretsFile()
		d.followNameServer()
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

// restoreSecretsFile puts back a deleted secrets file. Nothing else has the password of the backups, or the apps' own
// keys.
func (d *daemon) restoreSecretsFile() {
	d.mu.Lock()
	running := d.desired.Secrets
	d.mu.Unlock()
	if len(running) == 0 || d.state.Server || d.state.has(secretsFile) || !d.state.Exists() {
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

func (d *daemon) newSupervisor(lock *os.File) (*supervisor.Supervisor, error) {
	account, err := programsAccount()
	if err != nil {
		return nil, err
	}
	var cgroups *cgroup.Tree
	if d.state.Server {
		cgroups, d.whyNoLimits = cgroup.Open("/")
	}
	return supervisor.New(supervisor.Options{
		Dir: d.state.path(runDir), Output: d.logs, User: account.credential,
		Sweeper: []string{SweepCommand}, Lock: lock, Engine: d.engine, Gate: dataGate{d}, Cgroups: cgroups,
	})
}

// status probes every ready process again if examine is set.
func (d *daemon) status(ctx context.Context, examine bool) (Status, error) {
	if d.life.Err() != nil {
		return Status{}, ErrStopping
	}
	// Every up asks this before it makes the secrets that are missing.
	d.restoreSecretsFile()
	processes := d.supervisor.Status()
	if examine {
		processes = d.supervisor.Examine(ctx)
	}
	components := d.roster(processes)
	status := Status{PID: os.Getpid(), Components: components, Jobs: d.jobStatuses(), DroppedLines: d.logs.Dropped()}
	status.StartFailure = d.whyNotStarted()
	if examine {
		d.examineUpstreams(ctx, components)
		d.addAlerts(ctx, &status)
		status.Warnings = append(status.Warnings, d.limitWarnings()...)
		status.Problems = d.notifier.Problems()
	}
	return status, nil
}

// roster returns every component's row, given what is known of the processes.
func (d *daemon) roster(processes map[string]supervisor.Status) health.Components {
	d.mu.Lock()
	desired, held, paused := d.desired, d.held, d.paused
	d.mu.Unlock()
	components := slices.Clone(desired.Roster)
	for i := range components {
		c := &components[i]
		if isHeld(held, c.Name) {
			c.State, c.Reason = health.Failed, heldReason
		} else if isHeld(paused, c.Name) && c.State == "" {
			c.State, c.Reason = health.Stopped, pausedReason
		}
		if c.State == "" && desired.hasOnlyParts(c.Name) {
			c.State = health.Ready
		}
		if c.State != "" {
			continue
		}
		c.State = health.Starting
		if process, ok := processes[c.Name]; ok {
			c.State, c.PID, c.Reason, c.Restarts = process.State, process.PID, process.Reason, process.Restarts
		}
	}
	showServicesInApps(components)
	return components
}

func (d *daemon) reserve(_ context.Context, wishes []portWish) (map[string]int, error) {
	d.changing.Lock()
	defer d.changing.Unlock()
	if d.life.Err() != nil {
		return nil, ErrStopping
	}
	processes := d.supervisor.Status()
	wishes = append(wishes, d.state.wishFor(proxyKey))
	ports := d.ports.reserve(wishes, func(owner string) bool {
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
		server := &http.Server{Handler: d.forPrograms(), ReadHeaderTimeout: time.Minute}
		go server.Serve(proxy) //nolint:errcheck // it ends with stop
	}
	return ports, d.state.writeJSON(portsFile, ports)
}

func (d *daemon) apply(_ context.Context, desired desiredState) (supervisor.Changes, error) {
	d.changing.Lock()
	defer d.changing.Unlock()
	if d.life.Err() != nil {
		return supervisor.Changes{}, ErrStopping
	}
	config := logs.Config{Sink: desired.Sink, Secrets: slices.Collect(maps.Values(desired.Secrets))}
	if err := d.logs.Configure(config); err != nil {
		return supervisor.Changes{}, err
	}
	if err := d.ports.publish(desired.Published); err != nil {
		return supervisor.Changes{}, err
	}
	d.passages.want(desired.Passages)
	d.mu.Lock()
	earlier := d.desired
	d.desired = desired
	d.mu.Unlock()
	d.configureNotifier(desired.Notifier)
	// The daemon is about to be idle, and needs little of the heap that starting took.
	defer debug.FreeOSMemory()
	changes := d.run()
	select {
	case d.applied <- struct{}{}:
	default:
	}
	scheduled, unscheduled := d.noteJobChanges(earlier)
	changes.Scheduled, changes.Stopped = scheduled, append(changes.Stopped, unscheduled...)
	return changes, nil
}

func (d *daemon) stop() {
	d.changing.Lock()
	defer d.changing.Unlock()
	d.jobs.Close("the platform was stopped")
	d.supervisor.Stop(d.desired.LogStore)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	d.logs.Flush(ctx)
	d.supervisor.Stop()
	if d.proxy != nil {
		_ = d.proxy.Close() // its clients are gone
	}
	_ = d.ports.publish(nil) // only opening a port can fail
	d.passages.want(nil)
	d.ports.reserve(nil, nil)
}
