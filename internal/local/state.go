package local

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
)

// A server's state has a format of its own, which a croft that knows only rehearsals refuses, and so cannot purge.
const (
	stateVersion       = 1
	serverStateVersion = 2
)

// What a state folder holds. Purge deletes these and nothing else, since CROFT_STATE may name a folder that has
// other uses.
const (
	recordFile         = "croft-state.json"
	lockFile           = "croft-state.lock" // lets one up or down run at a time
	secretsFile        = "secrets.json"
	damagedSecretsFile = secretsFile + ".damaged"
	secretNamesFile    = "croft-secret-names.json"
	dataFile           = "croft-data.json" // the volumes and databases that have been made
	portsFile          = "ports.json"
	heldFile           = "held.json"            // what a restore has stopped
	idsFile            = "croft-ids.json"       // the user and group ids of each app that runs as a container
	jobsFile           = "croft-jobs.json"      // when each job last ran, and how that ended
	alertsFile         = "croft-alerts.json"    // which alerts have fired, and who has been told
	rollbacksFile      = "croft-rollbacks.json" // each app as it was before its last upgrade
	imagesDir          = "croft-images"
	configsDir         = "croft-configs"   // what a server is made from
	standInsDir        = "croft-stand-ins" // for the files and sockets of a node
	backupsDir         = "backups"
	tlsDir             = "tls"     // the authority and the ingresses' certificates
	configDir          = "config"  // each program's files
	dataDir            = "data"    // each program's volumes
	remotesDir         = "remotes" // folders that stand in for the remotes
	foldersDir         = "folders" // those that stand in for the shared folders
	homeDir            = "home"    // each program's home
	scratchDir         = "scratch" // emptied whenever the daemon starts
	logsDir            = "logs"
	runDir             = "run" // locks, pipes and sockets
)

// The two that mark the folder as croft's are last, so that an interrupted purge can be repeated.
var stateEntries = []string{
	dataDir, remotesDir, foldersDir, standInsDir, backupsDir, homeDir, scratchDir, configDir, logsDir, tlsDir,
	imagesDir, configsDir, runDir, secretsFile, secretsFile + ".lock", damagedSecretsFile, secretNamesFile,
	dataFile, portsFile, heldFile, idsFile, jobsFile, rollbacksFile, alertsFile, recordFile, lockFile,
}

// A State is the folder in which one platform keeps everything on this machine.
type State struct {
	Dir string
	// Server marks the state of croft serve. Any other is a rehearsal's.
	Server bool
	// Installed marks a server whose daemon only systemd starts.
	Installed bool

	// readOnly is set for a preview, in which compiling a plan writes nothing.
	readOnly bool
}

// StateFor returns the state of the platform whose croft.yaml is in project. It creates nothing.
func StateFor(project string) (State, error) {
	dir := os.Getenv("CROFT_STATE")
	if dir == "" {
		base, err := stateBase()
		if err != nil {
			return State{}, fmt.Errorf("find a state folder: %w; set CROFT_STATE", err)
		}
		if project, err = realPath(project); err != nil {
			return State{}, err
		}
		dir = filepath.Join(base, fmt.Sprintf("%.24s-%.4x", filepath.Base(project), sha256.Sum256([]byte(project))))
	}
	dir, err := realPath(dir)
	if err != nil {
		return State{}, err
	}
	if OpenState(dir).Server {
		return State{}, fmt.Errorf("%s is a server's, which croft up never touches; point CROFT_STATE elsewhere", dir)
	}
	return State{Dir: dir}, State{Dir: dir}.refuseNewer()
}

// OpenState returns the state that is in a folder, of whichever kind.
func OpenState(dir string) State {
	var r record
	_ = State{Dir: dir}.readJSON(recordFile, &r) // whatever needs the record says what is wrong with it
	return State{Dir: dir, Server: r.Server != nil || State{Dir: dir}.has(configsDir)}
}

// Command is the croft command that starts this platform.
func (s State) Command() string {
	if s.Server {
		return "serve"
	}
	return "up"
}

// Flag is the flag that chooses this platform.
func (s State) Flag() string {
	if s.Server {
		return "--server"
	}
	return "--local"
}

func (s State) version() int {
	if s.Server {
		return serverStateVersion
	}
	return stateVersion
}

// refuseNewer reads the version alone, since the rest of a newer record may have any shape.
func (s State) refuseNewer() error {
	var r struct{ Version int }
	if s.readJSON(recordFile, &r) == nil && r.Version > s.version() {
		return fmt.Errorf("%s has format %d, and this croft knows up to %d; use a newer croft",
			s.Dir, r.Version, s.version())
	}
	return nil
}

func stateBase() (string, error) {
	if os.Geteuid() == 0 {
		// The programs do not run as root, and could not enter root's home.
		return "/var/lib/croft", nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "croft"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "croft"), err
}

// realPath makes path absolute and follows the links in as much of it as exists.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	parent, err := realPath(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

func (s State) path(elements ...string) string {
	return filepath.Join(s.Dir, filepath.Join(elements...))
}

// Exists reports whether the platform has any state. Either of two files says so, and Create puts back a lost record.
func (s State) Exists() bool { return s.has(recordFile) || s.has(lockFile) }

func (s State) has(name string) bool {
	_, err := os.Lstat(s.path(name))
	return err == nil
}

// LogsDir is the folder of the programs' log files.
func (s State) LogsDir() string { return s.path(logsDir) }

// VolumesDir returns the folder that holds a component's own volumes.
func (s State) VolumesDir(component string) string { return s.path(dataDir, component) }

// A record marks a folder as croft's.
type record struct {
	Version int `json:"version"`
	// Introduced is set once the first user's password has been shown.
	Introduced bool `json:"introduced,omitempty"`
	// Choice is that of the last up.
	Choice Choice `json:"choice,omitzero"`
	// Server is set for a server.
	Server *Identity `json:"server,omitempty"`
}

// Create makes the state folder, or checks that the one there can be used.
func (s State) Create() error {
	if err := s.claim(); err != nil {
		return err
	}
	if !s.has(recordFile) {
		if err := s.writeJSON(recordFile, record{Version: s.version()}); err != nil {
			return fmt.Errorf("%w; set CROFT_STATE to a place you can write to", err)
		}
	}
	// The programs' user has to pass through most of these, and must list none.
	for dir, mode := range map[string]fs.FileMode{
		tlsDir: 0o711, configDir: 0o711, dataDir: 0o711, remotesDir: 0o711, homeDir: 0o711,
		runDir: 0o711, logsDir: 0o700,
	} {
		if err := makeFolder(s.path(dir), mode); err != nil {
			return err
		}
	}
	return nil
}

// claim makes the folder alone, and refuses one that is someone else's or a newer croft's.
func (s State) claim() error {
	if err := s.checkRecord(); err != nil {
		return err
	}
	for _, entry := range stateEntries {
		if s.has(entry) && !s.Exists() {
			return fmt.Errorf("%s is not croft's and already holds %q; point CROFT_STATE at an empty folder",
				s.Dir, entry)
		}
	}
	if err := makeParents(s.Dir); err != nil {
		return fmt.Errorf("make the state folder: %w; set CROFT_STATE to a place you can write to", err)
	}
	return nil
}

// checkRecord accepts a record that is missing.
func (s State) checkRecord() error {
	if _, err := s.record(); s.has(recordFile) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s State) record() (record, error) {
	var r record
	info, err := os.Stat(s.path(recordFile))
	if err != nil {
		return r, err
	}
	if owner := ownerOf(info); owner != os.Geteuid() {
		return r, fmt.Errorf("%s belongs to the user with id %d; run croft as that user, or set CROFT_STATE",
			s.Dir, owner)
	}
	if err := s.refuseNewer(); err != nil {
		return r, err
	}
	err = s.readJSON(recordFile, &r)
	return r, err
}

// Introduce calls show unless it has been called for this state before.
func (s State) Introduce(show func()) error {
	r, err := s.record()
	if err != nil || r.Introduced {
		return err
	}
	show()
	r.Introduced = true
	return s.writeJSON(recordFile, r)
}

// LastChoice returns what the command line of the last up added to croft.yaml.
func (s State) LastChoice() Choice {
	r, _ := s.record() // without a record there has been no up
	return r.Choice
}

func (s State) rememberChoice(choice Choice) error {
	r, err := s.record()
	if err != nil || reflect.DeepEqual(r.Choice, choice) {
		return err
	}
	r.Choice = choice
	return s.writeJSON(recordFile, r)
}

// purge deletes the state. The caller holds the daemon's lock.
func (s State) purge() error {
	if !s.socketsInside() {
		if err := os.RemoveAll(s.sockets()); err != nil {
			return err
		}
	}
	for _, entry := range stateEntries {
		if err := removeAll(s.path(entry)); err != nil {
			return err
		}
	}
	_ = os.Remove(s.Dir) // stays if it holds anything else
	return nil
}

// sockets returns the folder for Unix sockets, whose whole path may be only about a hundred bytes long.
func (s State) sockets() string {
	if s.socketsInside() {
		return s.path(runDir)
	}
	return fmt.Sprintf("/tmp/croft-%d-%.6x", os.Geteuid(), sha256.Sum256([]byte(s.Dir)))
}

func (s State) socketsInside() bool {
	// Programs take lists of folders, with commas and quotes.
	return len(s.Dir) <= 64 && !strings.ContainsAny(s.Dir, `,"`)
}

// checkSockets refuses a sockets folder that someone else has put in its place under /tmp.
func (s State) checkSockets() error {
	info, err := os.Lstat(s.sockets())
	if err != nil {
		return err
	}
	if !info.IsDir() || ownerOf(info) != os.Geteuid() {
		return fmt.Errorf("%s is not a folder of yours; remove it, or set CROFT_STATE to a shorter path", s.sockets())
	}
	return nil
}
