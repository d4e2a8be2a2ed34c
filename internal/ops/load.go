package ops

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/local/service"
	"github.com/croft/croft/internal/prose"
)

// LoadOptions says what to put in the place of an app's data.
type LoadOptions struct {
	// App is an app's name, or APP.SERVICE.
	App string
	// Paths has folders, and at most one dump. That is read from Stdin if its path is [StandardInput].
	Paths []string
	Stdin io.Reader
	// Volumes names one for each folder, in the same order. It may be empty if there is no choice.
	Volumes []string
	// Database chooses among those of a dump that has several.
	Database string
	// Owner, if set, is the UID:GID that the folders' files are given.
	Owner string
}

// StandardInput is the path that stands for it.
const StandardInput = "-"

// LoadEvents are called as [Backups.Load] goes along. Every field must be set.
type LoadEvents struct {
	// Resuming says that an earlier load or restore was cut short, and is being finished instead.
	Resuming func()
	// Chosen says what will be replaced by what, before that is confirmed.
	Chosen func([]LoadSource)
	// Loaded says that the data has been replaced.
	Loaded func(Restored)
}

// A LoadSource is the file or the folder that a part is loaded from.
type LoadSource struct {
	Part, Name string
	// Files and Bytes are known of a folder.
	IsFolder     bool
	Files, Bytes int64
}

// Load replaces an app's database, volumes or a container's data with files from elsewhere, by a restore's steps. If an
// earlier load or restore was cut short, it finishes that one and does nothing else.
func (b *Backups) Load(ctx context.Context, options LoadOptions, events LoadEvents) error {
	session, err := b.openSession(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	if request, pending := session.Pending(); pending != nil {
		if err := b.finishPending(ctx, session, events.Resuming, events.Loaded); err != nil {
			return err
		}
		if request != options.request() {
			return errors.New("that was another load, or a restore; run this one again")
		}
		return nil
	}

	request := options.request()
	inputs, closeInputs, err := b.openInputs(ctx, options)
	if err != nil {
		return err
	}
	defer closeInputs()
	events.Chosen(loadSourcesOf(inputs))
	b.warnOfInputs(ctx, inputs)
	action := fmt.Sprintf("stop %s briefly, and replace that data on %s", inputs[0].Component, b.Place)
	if err := b.project.Frontend.Confirm(action); err != nil {
		return err
	}
	outcomes, err := session.Load(ctx, request, inputs)
	if err != nil {
		return err
	}
	var parts []backup.Part
	for _, outcome := range outcomes {
		parts = append(parts, outcome.Part)
	}
	return b.reportRestored(ctx, parts, outcomesOf(outcomes), events.Loaded)
}

// asReader gives back the rights of someone who has used sudo, since an installed server's account has none to the
// user's files. They are root's, which a folder with the owners of a container's files takes.
func asReader(read func() error) error { return service.Root().DoAlone(read) }

func statInput(path string) (info fs.FileInfo, err error) {
	err = asReader(func() error {
		info, err = os.Stat(path)
		return err
	})
	return info, err
}

// request identifies a load in the journal. No two are the same that read a pipe, or a file that has changed.
func (o LoadOptions) request() string {
	request := fmt.Appendf(nil, "load %q %q %q %q", o.App, o.Volumes, o.Database, o.Owner)
	for _, path := range o.Paths {
		changed := time.Now()
		if info, err := statInput(path); err == nil && path != StandardInput {
			changed = info.ModTime()
		}
		absolute, _ := filepath.Abs(path) // without a current folder it is not found either
		request = fmt.Appendf(request, " %q %d", absolute, changed.UnixNano())
	}
	return string(request)
}

// sortPaths tells the dump, if there is one, from the folders.
func (o LoadOptions) sortPaths() (dump string, folders []string, err error) {
	for _, path := range o.Paths {
		info, err := statInput(path)
		switch {
		case path != StandardInput && errors.Is(err, fs.ErrNotExist):
			return "", nil, fmt.Errorf("%s does not exist; give the path of a dump or a folder", prose.OneLine(path))
		case path != StandardInput && err != nil:
			return "", nil, err
		case path != StandardInput && info.IsDir():
			folders = append(folders, path)
		case dump != "":
			return "", nil, UsageError(fmt.Sprintf("%q and %q are both files; give one dump at a time", dump, path))
		default:
			dump = path
		}
	}
	switch {
	case dump == "" && o.Database != "":
		return "", nil, UsageError("--from-database is for a dump, and there is none")
	case folders == nil && (len(o.Volumes) > 0 || o.Owner != ""):
		return "", nil, UsageError("--volume and --owner are for a folder, and there is none")
	}
	return dump, folders, nil
}

// openInputs puts the dump first, since that is the likeliest to be refused.
func (b *Backups) openInputs(ctx context.Context, o LoadOptions) (inputs []backup.Input, closeAll func(), err error) {
	to, err := findLoadTarget(b.engine.Graph, o.App)
	if err != nil {
		return nil, nil, err
	}
	dump, folders, err := o.sortPaths()
	if err != nil {
		return nil, nil, err
	}
	input := backup.Input{Name: "standard input", File: o.Stdin, Database: o.Database}
	if dump != "" {
		if input.Part, err = to.dumpPart(); err != nil {
			return nil, nil, err
		}
	}
	if input.Dump && o.Database != "" {
		return nil, nil, UsageError("a container's load command is given the whole dump, so leave out --from-database")
	}
	if inputs, err = o.openFolders(ctx, to, folders, dump != ""); err != nil || dump == "" {
		return inputs, func() {}, err
	}
	var file *os.File
	if dump != StandardInput {
		err = asReader(func() error {
			file, err = os.Open(dump)
			return err
		})
		input.Name, input.File = dump, file
	}
	return slices.Insert(inputs, 0, input), func() { file.Close() }, err
}

func (o LoadOptions) openFolders(
	ctx context.Context, to loadTarget, folders []string, hasDump bool,
) (inputs []backup.Input, err error) {
	var owner *backup.Owner
	if o.Owner != "" {
		parsed, err := backup.ParseOwner(o.Owner)
		if err != nil {
			return nil, UsageError(fmt.Sprintf("--owner %q is not numbers; write it as 1000 or 1000:1000", o.Owner))
		}
		owner = &parsed
	}
	parts, err := to.volumeParts(o.Volumes, len(folders), hasDump)
	if err != nil {
		return nil, err
	}
	for i, path := range folders {
		folder, err := backup.OpenFolder(ctx, path, asReader)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", prose.OneLine(path), err)
		}
		inputs = append(inputs, backup.Input{Part: parts[i], Name: path, Folder: folder, Owner: owner})
	}
	return inputs, nil
}

func loadSourcesOf(inputs []backup.Input) (sources []LoadSource) {
	for _, input := range inputs {
		source := LoadSource{Part: input.String(), Name: input.Name}
		if folder := input.Folder; folder != nil {
			source.IsFolder, source.Files, source.Bytes = true, folder.Files, folder.Bytes
		}
		sources = append(sources, source)
	}
	return sources
}

func (b *Backups) warnOfInputs(ctx context.Context, inputs []backup.Input) {
	for _, input := range inputs {
		if input.Folder != nil && input.Folder.LeftOut != nil {
			b.project.Frontend.Warn(fmt.Sprintf("sockets, devices and what a restore has kept are left out of %s: %s",
				prose.OneLine(strings.TrimSuffix(input.Name, "/")), backup.Some(input.Folder.LeftOut)))
		}
		if b.engine.KeepsReplacedInside(ctx, input.Part) {
			b.project.Frontend.Warn(fmt.Sprintf("what is replaced in %s stays inside it, as .croft-old-TIME, "+
				"where an app that runs as root can delete it; if you may want it back, copy it first", input.Part))
		}
	}
}
