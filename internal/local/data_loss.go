package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
)

// listTimeout bounds the wait for a database server that has stopped answering.
const listTimeout = 5 * time.Second

// Data is what the state folder should hold, and what of that it does.
type Data struct {
	holdings.Inventory
	// Ownerless is the data that has no owner, and is still there.
	Ownerless []holdings.Location
	// ServerLost is set if the database server's own files are gone.
	ServerLost bool
	// StoppedByLoss is set if the last up found data to be lost.
	StoppedByLoss bool
	// EmptyRepository is the folder of the backups, if that has no snapshot at all.
	EmptyRepository string

	// databases lists those that the server has, if it has said.
	databases []string
}

// Data compares the record with what is there. Unless the database server is ready, it cannot see a dropped database.
func (s State) Data(ctx context.Context) (Data, error) {
	r, err := s.dataRecord()
	if err != nil {
		return Data{}, err
	}
	var databases []string
	status, _ := s.status(ctx, false) // a platform that does not run has no components
	isReadyServer := func(c health.Component) bool { return c.Name == r.Server && c.State == health.Ready }
	if slices.ContainsFunc(status.Components, isReadyServer) {
		if server, err := call[supervisor.Process](ctx, s, "process", r.Server); err == nil {
			databases = listDatabases(ctx, server)
		}
	}
	return s.examineData(r, databases), nil
}

// examineData takes nil for databases that could not be listed.
func (s State) examineData(r dataRecord, databases []string) Data {
	data := Data{StoppedByLoss: r.StoppedByLoss, ServerLost: s.serverIsLost(r), databases: databases}
	data.Server = r.Server
	if !s.hasEntries(filepath.Join(backupsDir, "repository", "snapshots")) {
		data.EmptyRepository = s.path(backupsDir, "repository")
	}
	isDropped := func(database string) bool { return databases != nil && !slices.Contains(databases, database) }
	for _, l := range r.made().Held {
		part := holdings.Part{Component: l.Component, Idle: !r.isUsedBy(l.Component, r.Running...)}
		if l.Database != "" {
			database := part
			database.BackedUp = true
			if data.ServerLost {
				database.Lost = "is gone with " + s.path(filepath.Dir(r.ServerMarker))
			} else if isDropped(l.Database) {
				database.Lost = "is gone"
			}
			data.Parts = append(data.Parts, database)
		}
		if folder, isFolder := plan.OwnedFolder(l.Component); isFolder && s.Server {
			isBackedUp := slices.Contains(r.BackedUp, filepath.Join(foldersDir, folder))
			data.HasIntactFolders = data.HasIntactFolders || isBackedUp && l.HasData()
		}
		for _, key := range keysInState(l) {
			volume := holdings.ParseVolume(key)
			folder := folderOf(l.Component, volume)
			if l.Component == r.Server || slices.Contains(r.Expendable, folder) {
				continue
			}
			part.Volume, part.BackedUp, part.Lost = volume.Name, slices.Contains(r.BackedUp, folder), ""
			if part.Dump = r.Dumps[folder]; slices.Contains(r.Dumping, part.Component) {
				part.Dump = "--dump"
			}
			if !s.exists(folder) && !s.isBetweenRenames(r, l.Component, folder) {
				part.Lost = "is gone from " + s.path(folder)
			}
			isIntactFolder := l.IsFolder() && part.BackedUp && part.Lost == ""
			data.Parts, data.HasIntactFolders = append(data.Parts, part), data.HasIntactFolders || isIntactFolder
		}
	}
	for _, l := range r.Ownerless() {
		for _, key := range keysInState(l) {
			if !s.exists(folderOf(l.Component, holdings.ParseVolume(key))) {
				delete(l.Volumes, key)
			}
		}
		if data.ServerLost || isDropped(l.Database) {
			l.Database = ""
		}
		if l.HasData() {
			data.Ownerless = append(data.Ownerless, l)
		}
	}
	return data
}

func (s State) serverIsLost(r dataRecord) bool {
	return r.Server != "" && !slices.Contains(r.Pending, r.Server) && !s.exists(r.ServerMarker)
}

// isBetweenRenames reports whether a restore has moved a folder aside, and has yet to put the copy in its place.
func (s State) isBetweenRenames(r dataRecord, owner, folder string) bool {
	var held []string
	_ = s.readJSON(heldFile, &held)                // without it, none is
	entries, _ := os.ReadDir(s.path(folder, "..")) // without it, there is no copy
	isCopy := func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), filepath.Base(folder)+".croft-") }
	return r.isUsedBy(owner, held...) && slices.ContainsFunc(entries, isCopy)
}

// ownVolumeFolder returns the folder of a volume that is kept. It makes the folder unless the record says that it has
// been made before: an empty one in the place of a lost one would hide the loss.
func (s State) ownVolumeFolder(a account, r dataRecord, component string, volume plan.Volume) (string, error) {
	recorded, _ := recordedVolume(volume)
	folder := folderOf(component, recorded)
	isNewServers := component == r.Server && slices.Contains(r.Pending, r.Server)
	mayStartEmpty := isNewServers || slices.Contains(r.Expendable, folder)
	if r.hasFolder(folder) && !s.exists(folder) && !mayStartEmpty {
		return s.path(folder), nil
	}
	return s.giveFolder(a, folder)
}

// giveFolder makes a folder that lies below one of the state's own.
func (s State) giveFolder(a account, folder string) (string, error) {
	if s.readOnly {
		return s.path(folder), nil
	}
	base, rest, _ := strings.Cut(folder, string(filepath.Separator))
	if err := makeFolder(s.path(base), 0o711); err != nil {
		return "", err
	}
	return a.give(s.path(base), rest)
}

// noteMade records that the server and the listed databases exist, and so are never to be made again unasked.
func (s State) noteMade(r *dataRecord, databases []string) {
	r.Pending = slices.DeleteFunc(r.Pending, func(name string) bool {
		if name == r.Server {
			return s.exists(r.ServerMarker)
		}
		owner := plan.Component{Name: name}
		return slices.Contains(databases, owner.DatabaseName())
	})
}

// StartEmpty accepts the losses of the named components, makes their data anew, and waits until they have started.
// The server's name stands for every database. It returns the names that have lost nothing.
func (s State) StartEmpty(ctx context.Context, names []string) (intact []string, err error) {
	data, err := s.Data(ctx)
	if err != nil {
		return nil, err
	}
	var accepted []holdings.Part
	for _, name := range names {
		parts := data.Named(name)
		accepted = append(accepted, parts...)
		if len(parts) == 0 && (name != data.Server || !data.ServerLost) {
			intact = append(intact, name)
		}
	}
	newServer := data.ServerLost && slices.Contains(names, data.Server)
	if len(accepted) == 0 && !newServer {
		return intact, nil
	}
	return intact, s.makeAnew(ctx, accepted, newServer)
}

// ReplaceServer makes a new database server for a restore to load into. Each database stays lost until it has.
func (s State) ReplaceServer(ctx context.Context) error { return s.makeAnew(ctx, nil, true) }

func (s State) makeAnew(ctx context.Context, parts []holdings.Part, newServer bool) error {
	account, err := programsAccount()
	if err != nil {
		return err
	}
	if _, err := s.status(ctx, false); err != nil {
		return err
	}
	var restarts []string
	err = s.updateDataRecord(ctx, func(r *dataRecord) (err error) {
		for _, part := range parts {
			restarts = append(restarts, r.usersOf(part.Component)...)
			if part.IsDatabase() {
				r.Pending = append(r.Pending, part.Component)
			} else if _, err := s.giveFolder(account, r.folderOfPart(part)); err != nil {
				return err
			}
		}
		if !newServer {
			return nil
		}
		restarts, r.Pending = append(restarts, r.Server), append(r.Pending, r.Server)
		return s.clearServerFolder(account, filepath.Dir(r.ServerMarker))
	})
	if err != nil {
		return err
	}
	if _, err := call[supervisor.Changes](ctx, s, "restart", restarts); err != nil {
		return err
	}
	_, err = s.awaitStarted(ctx, func(Status) {})
	return err
}

func (r dataRecord) folderOfPart(part holdings.Part) (folder string) {
	for _, l := range holdings.Of(r.Held, part.Component) {
		for _, key := range l.VolumeKeys() {
			if volume := holdings.ParseVolume(key); volume.Name == part.Volume {
				folder = folderOf(l.Component, volume)
			}
		}
	}
	return folder
}

// clearServerFolder makes room for a new server. Whatever is left of the old one is kept beside it.
func (s State) clearServerFolder(a account, folder string) error {
	var err error
	if s.hasEntries(folder) {
		err = os.Rename(s.path(folder), s.path(folder)+".damaged-"+time.Now().UTC().Format("060102150405"))
	} else if s.has(folder) {
		err = os.Remove(s.path(folder))
	}
	if err != nil {
		return fmt.Errorf("make room for a new database server: %w", err)
	}
	_, err = s.giveFolder(a, filepath.Dir(folder))
	return err
}

// concludeData accepts the losses that the user has named, and notes in run how the data then is.
func (s State) concludeData(ctx context.Context, run *Run, startEmpty []string) error {
	if len(startEmpty) > 0 {
		intact, err := s.StartEmpty(ctx, startEmpty)
		if err != nil {
			return err
		}
		for _, name := range intact {
			run.Warnings = append(run.Warnings,
				fmt.Sprintf("--start-empty: %q has lost no data, and is as it was", name))
		}
		if run.Status, err = s.status(ctx, false); err != nil {
			return err
		}
	}
	var err error
	if run.Data, err = s.Data(ctx); err != nil {
		return err
	}
	return s.updateDataRecord(ctx, func(r *dataRecord) error {
		s.noteMade(r, run.Data.databases)
		r.StoppedByLoss = len(run.Data.Losses()) > 0
		return nil
	})
}

// runBeside runs a command with the variables of the database server, and so as its superuser.
func runBeside(ctx context.Context, server supervisor.Process, stdin string, command ...string) (string, error) {
	// env looks for the program in the PATH that it is given.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", command...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env = "/", append(slices.Clone(server.Env), "PATH="+server.Path)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", errors.Join(errors.New(strings.TrimSpace(stderr.String())), err)
	}
	return string(out), nil
}

// listDatabases returns nil if the server does not say. Its own state then tells what is wrong.
func listDatabases(ctx context.Context, server supervisor.Process) []string {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	out, err := runBeside(ctx, server, "", holdings.ListCommand()...)
	if err != nil {
		return nil
	}
	return strings.Split(strings.TrimSpace(out), "\n")
}
