// Package programs obtains the upstream programs that croft runs: at exact versions, verified by checksum, and cached.
//
// Each program goes through these steps, independently of the others:
//
//  1. resolve: its folder under pins/, or an app's PACKAGE@VERSION, becomes a source.
//  2. look up: the source's hash names a cache entry. If that is complete and undamaged, nothing more happens.
//  3. lock: one process at a time makes an entry, and starts by removing what an earlier one left.
//  4. install: the program is copied from the bundle of a release archive, if that has this very entry. Otherwise go,
//     or micromamba and pip, download and verify it and put it in place.
//  5. seal: the entry's files are listed and made readable by all, and it is, last, marked complete.
package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/croft/croft/internal/plan"
)

// DefaultDir returns the folder of the cache: $CROFT_CACHE, or else the usual place for this user.
func DefaultDir() (string, error) {
	if dir := os.Getenv("CROFT_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	if os.Geteuid() == 0 {
		// Under root the programs run as nobody, who cannot enter root's home.
		return "/var/cache/croft", nil
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for the program cache: %w; set CROFT_CACHE", err)
	}
	return filepath.Join(dir, "croft"), nil
}

// A Cache is a folder of installed programs. Any number of processes may use it at once.
type Cache struct {
	Dir string
	// Bundle, which may be nil, has programs that need only be copied.
	Bundle *Bundle
}

// A Result says how to start a program, or why it could not be had.
type Result struct {
	// Command is the absolute path of the executable, and any arguments that come before the caller's own.
	Command []string
	// Bin is the folder to put first on PATH. It holds the program's companions, such as initdb.
	Bin string
	// Err wraps the context's error if the program was given up because the context ended.
	Err error
}

// Obtain returns a result for each wanted program, installing those that the cache lacks. One failure does not stop
// the rest; ending ctx does. When all are cached, Obtain only reads.
//
// Calls to progress, which may be nil, never overlap. A cached program causes none.
func (c Cache) Obtain(ctx context.Context, wanted []plan.Program, progress func(Event)) map[plan.Program]Result {
	return c.obtain(ctx, builtin(), wanted, progress)
}

func (c Cache) obtain(
	ctx context.Context, pins catalog, wanted []plan.Program, progress func(Event),
) map[plan.Program]Result {
	b := newBatch(c.Bundle, progress)
	var jobs []*job
	for _, program := range wanted {
		name, e, err := c.locate(pins, program)
		if err != nil {
			(&job{batch: b, name: name, wanted: []plan.Program{program}}).finish(err)
			continue
		}
		if e.complete() {
			b.results[program] = e.result()
			continue
		}
		i := slices.IndexFunc(jobs, func(j *job) bool { return j.dir == e.dir })
		if i < 0 {
			jobs = append(jobs, &job{batch: b, entry: e, name: name, wanted: []plan.Program{program}})
		} else if !slices.Contains(jobs[i].wanted, program) {
			jobs[i].wanted = append(jobs[i].wanted, program)
		}
	}

	if len(jobs) > 0 {
		jobs = append(jobs, b.restOfBundle(pins, jobs)...)
	}
	runAll(ctx, jobs)
	return b.results
}

// restOfBundle returns jobs for the bundle's programs that nobody wants yet, so that the cache can do without the
// bundle afterwards. They report nothing: a failure is met again by whoever comes to want the program.
func (b *batch) restOfBundle(pins catalog, jobs []*job) []*job {
	var rest []*job
	for name, e := range bundleEntries(jobs[0].cache, pins, thisPlatform) {
		bundled, _ := b.bundle.find(e)
		hasJob := slices.ContainsFunc(jobs, func(j *job) bool { return j.dir == e.dir })
		if bundled != nil && !hasJob {
			rest = append(rest, &job{batch: b, entry: e, name: name})
		}
	}
	return rest
}

func runAll(ctx context.Context, jobs []*job) {
	for _, j := range jobs {
		j.report(Queued, nil)
	}
	var running sync.WaitGroup
	for _, j := range jobs {
		running.Go(func() { j.finish(j.install(ctx)) })
	}
	running.Wait()
}

// locate returns the program's name, even with an error, and its place in the cache.
func (c Cache) locate(pins catalog, program plan.Program) (string, entry, error) {
	name, src, err := pins.resolve(program)
	if err != nil {
		return name, entry{}, err
	}
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return name, entry{}, err
	}
	return name, newEntry(dir, name, src, thisPlatform), nil
}

// A source is a way to come by a program.
type source interface {
	// inputs lists everything that the installed program depends on, given the folder of the cache.
	inputs(cache string) []string
	// command names the executable in the entry's bin folder, followed by its leading arguments.
	command() []string
	// installer is the tool that has to be on this machine.
	installer() tool
	// install creates the job's entry.
	install(ctx context.Context, j *job) error
}

// A batch is what the jobs of one call to Obtain share.
type batch struct {
	// compiler admits one build at a time. A build uses every core already, and the next reuses its packages.
	compiler *semaphore.Weighted
	bundle   *Bundle

	mu       sync.Mutex
	progress func(Event)
	results  map[plan.Program]Result
}

func newBatch(bundle *Bundle, progress func(Event)) *batch {
	return &batch{
		compiler: semaphore.NewWeighted(1), bundle: bundle, progress: progress, results: map[plan.Program]Result{},
	}
}

// A job makes one entry, for all the wanted programs that resolve to it.
type job struct {
	*batch
	entry
	name   string
	wanted []plan.Program
	lock   *lock // the entry's, while it is being made
	// installerPath is the executable of the source's tool.
	installerPath string
}

func (j *job) install(ctx context.Context) error {
	bundled, err := j.bundle.find(j.entry)
	if err != nil {
		return err
	}
	if bundled != nil {
		return j.fill(ctx, Unpacking, func() error { return j.bundle.copyTo(j.dir, bundled) })
	}
	if j.installerPath, err = j.findInstaller(ctx); err != nil {
		return err
	}
	return j.fill(ctx, Downloading, func() error { return j.source.install(ctx, j) })
}

// findInstaller prefers the pinned micromamba, from the cache or the bundle, to one on PATH.
func (j *job) findInstaller(ctx context.Context) (string, error) {
	installer := j.source.installer()
	mismatch := j.bundle.mismatch(j.name)
	if installer.name == micromamba.name {
		pinned := &job{batch: j.batch, entry: micromambaEntry(j.cache, thisPlatform), name: micromamba.name}
		if pinned.complete() {
			return pinned.executable(), nil
		}
		if bundled, _ := j.bundle.find(pinned.entry); bundled != nil {
			return pinned.executable(), pinned.install(ctx)
		}
		mismatch = j.bundle.mismatch(micromamba.name)
	}
	path, err := exec.LookPath(installer.name)
	switch {
	case err == nil:
		return path, nil
	case mismatch != "":
		return "", fmt.Errorf("%s, and %s is not on PATH; unpack this croft's own archive into an empty folder",
			mismatch, installer.name)
	default:
		return "", fmt.Errorf("%s is not on PATH; %s", installer.name, installer.howToInstall)
	}
}

// fill has write create the entry's files, under the entry's lock, unless another has done so meanwhile.
func (j *job) fill(ctx context.Context, phase Phase, write func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := prepare(j.cache)
	if err != nil {
		return err
	}
	if j.lock, err = acquire(ctx, j.dir, func() { j.report(Waiting, nil) }); err != nil {
		return err
	}
	defer j.lock.release()
	if j.complete() {
		return nil
	}

	if err := j.reset(); err != nil {
		return err
	}
	j.report(phase, nil)
	if err = write(); err == nil {
		err = j.seal()
	}
	if err != nil && ctx.Err() == nil {
		err = blameDisk(j.cache, err)
	}
	// Whatever cannot be removed now is removed by the next reset.
	_ = os.RemoveAll(j.scratch())
	if err != nil {
		_ = os.RemoveAll(j.dir)
	}
	return err
}

func (j *job) finish(err error) {
	var result Result
	phase := Done
	if err == nil {
		result = j.result()
	} else {
		phase, result.Err = Failed, fmt.Errorf("obtain %s: %w", j.name, err)
	}
	j.mu.Lock()
	for _, program := range j.wanted {
		j.results[program] = result
	}
	j.mu.Unlock()
	j.report(phase, result.Err)
}

func (j *job) report(phase Phase, err error) {
	if j.progress == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, program := range j.wanted {
		j.progress(Event{Program: j.name, Wanted: program, Phase: phase, Err: err})
	}
}
