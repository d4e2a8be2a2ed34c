package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/croft/croft/internal/backup/pgdump"
	"github.com/croft/croft/internal/prose"
)

// An Outcome is how one part came back from its snapshot.
type Outcome struct {
	Part
	From *Snapshot
	// A database has Tables and Rows, a volume has Files and SQLite, and an app's own dump has Bytes.
	Tables             int
	Rows, Files, Bytes int64
	SQLite             []SQLiteFile
	Took               time.Duration
	// Kept names the database, the folder or the dump with what a load has replaced, if there is one.
	Kept string
	// Err is why it did not come back.
	Err error

	began time.Time
	// swap would put its copy in place.
	swap swap
	// roles are those of a database's dump.
	roles pgdump.Roles
	// file names a container's dump that comes from no snapshot.
	file string
}

// errAbsent is the outcome for a part that no snapshot has, as when its app is newer than they are.
var errAbsent = errors.New("no snapshot holds it")

// errNotLoaded is the outcome for a dump whose load has failed. The restore's own error says why.
var errNotLoaded = errors.New("its load failed")

func (b Backups) begin(p Part, from *Snapshot) Outcome {
	b.say("Loading a copy of %s", p)
	return Outcome{Part: p, From: from, began: time.Now()}
}

func (o Outcome) end() Outcome {
	o.Took = time.Since(o.began)
	return o
}

// failed reports whether the part has a snapshot, and could not be loaded from it.
func (o Outcome) failed() bool { return o.Err != nil && !errors.Is(o.Err, errAbsent) }

// sqliteFaults says which of a volume's SQLite files are not sound, or returns nil.
func (o Outcome) sqliteFaults() (faults error) {
	for _, file := range o.SQLite {
		if file.Err != nil {
			faults = errors.Join(faults, fmt.Errorf("the SQLite file %s %w", prose.OneLine(file.Path), file.Err))
		}
	}
	return faults
}

// A Session is the sole right to restore a platform.
type Session struct {
	Backups
	// Close gives that up.
	Close func()
	// BeforeStart, if set, is called once all is swapped, before anything runs on the new data. It may be called again.
	BeforeStart func(context.Context) error
	// stamp tells this session's copies from others'.
	stamp   string
	journal *journal
	// began is set if the journal is this session's.
	began bool
}

const stampLayout = "060102150405"

// Open waits briefly for any other session to end.
func (b Backups) Open(ctx context.Context) (*Session, error) {
	unlock, err := b.lock(ctx)
	if err != nil {
		return nil, err
	}
	s := &Session{Backups: b, Close: unlock, stamp: time.Now().UTC().Format(stampLayout)}
	if s.journal, err = b.readJournal(ctx); err != nil {
		unlock()
		return nil, err
	}
	return s, nil
}

// claimStamp comes before anything is kept under the stamp. It moves that on to the next second, and waits for it,
// since the session before may have had this one: a small load takes less than a second.
func (s *Session) claimStamp() {
	opened, _ := time.Parse(stampLayout, s.stamp) // it was written so
	next := opened.Add(time.Second)
	time.Sleep(min(time.Until(next), time.Second))
	s.stamp = next.Format(stampLayout)
}

// Pending returns the request and the parts of a restore that was cut short, which [Session.Finish] has to complete
// before anything else.
func (s *Session) Pending() (request string, parts []Part) {
	if s.journal == nil {
		return "", nil
	}
	return s.journal.Request, s.journal.parts()
}

var errPending = errors.New("a restore was cut short; finish it first, with croft backup restore")

// loadCopies makes a copy of each part, and calls each once it has. A part that fails does not stop the others.
func (s *Session) loadCopies(ctx context.Context, choices []Choice, each func(Outcome)) (outcomes []Outcome) {
	var dumps []*Snapshot
	databases := map[*Snapshot][]Part{}
	for _, choice := range choices {
		switch {
		case ctx.Err() != nil:
		case choice.From == nil:
			outcomes = append(outcomes, Outcome{Part: choice.Part, Err: cmp.Or(choice.Err, errAbsent)})
		case choice.IsDatabase():
			if databases[choice.From] == nil {
				dumps = append(dumps, choice.From)
			}
			databases[choice.From] = append(databases[choice.From], choice.Part)
		default:
			outcome, load := s.begin(choice.Part, choice.From), s.loadVolume
			if choice.Dump {
				load = s.verifyDump
			}
			outcome.Err = s.withExportHint(choice.Part, load(ctx, choice, &outcome))
			outcomes = append(outcomes, outcome.end())
			each(outcome)
		}
	}
	for _, dump := range dumps {
		outcomes = append(outcomes, s.loadDatabases(ctx, dump, databases[dump], each)...)
	}
	return outcomes
}

// sweep removes the copies that no journal needs, this session's or a dead one's. It goes on after an interrupt. A copy
// that it cannot remove only takes room, so that stops nothing.
func (s *Session) sweep(ctx context.Context, parts []Part) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Minute)
	defer cancel()
	_, err := s.eachVolume(ctx, parts, "remove", loaded)
	if slices.ContainsFunc(parts, func(part Part) bool { return part.Dump }) {
		_, dumpsErr := s.dumpFiles(ctx, nil, "remove", loaded)
		err = errors.Join(err, dumpsErr)
	}
	if err := errors.Join(err, s.dropDatabases(ctx, loaded)); err != nil {
		s.warn("a copy could not be removed: %v", err)
	}
}

// A Request is a restore that the user has confirmed.
type Request struct {
	// Name is the caller's own description of it, which [Session.Pending] returns.
	Name    string
	Choices []Choice
	// AllRoles brings back every role that the server lacks, and not only those that the databases need.
	AllRoles bool
}

// Restore replaces all of a component's parts that have a snapshot, or none. What it replaces is kept. A component
// whose copies cannot be loaded does not stop the others: their outcomes are then returned with the error.
func (s *Session) Restore(ctx context.Context, request Request) ([]Outcome, error) {
	if s.journal != nil {
		return nil, errPending
	}
	s.claimStamp()
	parts := PartsOf(request.Choices)
	s.sweep(ctx, parts)
	outcomes := s.loadCopies(ctx, request.Choices, func(Outcome) {})
	for i, o := range outcomes {
		if o.IsDatabase() && o.Err == nil {
			outcomes[i].swap.Roles, outcomes[i].Err = s.rolesScript(ctx, o.swap, o.roles, request.AllRoles)
		}
	}
	var failures []error
	var failedParts []Part
	for _, o := range outcomes {
		if o.failed() {
			failures, failedParts = append(failures, fmt.Errorf("%s: %w", o.Part, o.Err)), append(failedParts, o.Part)
		}
	}
	leftOut := componentsOf(failedParts)
	outcomes = slices.DeleteFunc(outcomes, func(o Outcome) bool { return slices.Contains(leftOut, o.Component) })

	j := s.journalFor(ctx, request.Name, outcomes)
	if j.parts() == nil || ctx.Err() != nil {
		cause := cmp.Or(context.Cause(ctx), errors.Join(failures...), errors.New("no snapshot holds any of it"))
		s.sweep(ctx, parts)
		s.dropStandIns(ctx)
		return nil, fmt.Errorf("nothing was replaced: %w", cause)
	}
	err := s.carryOut(ctx, j)
	if !s.began || s.journal != nil {
		return nil, err
	}

	if leftOut != nil {
		s.sweep(ctx, parts)
		cause := errors.Join(failures...)
		err = errors.Join(err, fmt.Errorf("nothing of %s was replaced: %w", prose.List(leftOut), cause))
	}
	for i, o := range outcomes {
		if slices.ContainsFunc(j.Loads, func(l load) bool { return l.Part == o.Part && l.Failure != "" }) {
			outcomes[i].Err = errNotLoaded
		}
	}
	if !j.Swapped || !slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Err == nil }) {
		return nil, err
	}
	return outcomes, err
}

// carryOut records a journal, and does what it says.
func (s *Session) carryOut(ctx context.Context, j *journal) error {
	if err := s.writeJournal(context.WithoutCancel(ctx), *j); err != nil {
		// It may have been written all the same, so the copies stay.
		return fmt.Errorf("nothing was replaced: %w", err)
	}
	s.journal, s.began = j, true
	return s.Finish(ctx)
}

// journalFor plans how the copies that have loaded take the place of what is live.
func (s *Session) journalFor(ctx context.Context, request string, outcomes []Outcome) *journal {
	j := &journal{Request: request}
	for _, o := range outcomes {
		if o.Err != nil || o.Dump {
			continue
		}
		j.Swaps = append(j.Swaps, o.swap)
		if faults := o.sqliteFaults(); faults != nil && !s.isDumped(o.Part) {
			s.warn("in %s, %v; an older snapshot may have it whole", o.Part, faults)
		}
	}
	for _, o := range outcomes {
		if o.Err == nil && o.Dump && ctx.Err() == nil {
			j.Loads = append(j.Loads, s.planLoad(ctx, o, j.Swaps))
		}
	}
	return j
}

// isDumped reports whether a container's dump may stand in for a volume.
func (b Backups) isDumped(volume Part) bool {
	_, found := b.component(volume).DumperOf(b.volume(volume))
	return found
}

// Replaced lists the databases, folders and dumps that restores and loads have kept.
func (s *Session) Replaced(ctx context.Context, parts []Part) ([]string, error) {
	if s.journal != nil {
		return nil, errPending
	}
	names, err := s.databases(ctx, replaced)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		folders, err := s.replacedFolders(ctx, part)
		if err != nil {
			return nil, err
		}
		if folders != nil && part.IsFolder() && s.volume(part).Exclude != nil {
			s.warn("what the backup.exclude of %s matches is in no snapshot, and may now be only in %s; "+
				"move back what you need first", part, prose.List(folders))
		}
		names = append(names, folders...)
	}
	files, err := s.dumpFiles(ctx, nil, "list", replaced)
	if err != nil {
		return nil, err
	}
	names = append(names, files...)
	dumps, err := s.replacedDumps(ctx)
	for _, dump := range dumps {
		names = append(names, "the set "+dump.Set())
	}
	return names, err
}

// Discard deletes what [Session.Replaced] lists.
func (s *Session) Discard(ctx context.Context, parts []Part) error {
	defer s.dropStandIns(ctx)
	foldersErr := s.removeReplacedFolders(ctx, parts)
	_, filesErr := s.dumpFiles(ctx, nil, "remove", replaced)
	dumps, dumpsErr := s.replacedDumps(ctx)
	return errors.Join(foldersErr, filesErr, s.dropDatabases(ctx, replaced), dumpsErr, s.forget(ctx, dumps))
}
