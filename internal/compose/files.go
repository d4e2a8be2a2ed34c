package compose

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

// A file is written into croft.yaml, so that its hosts and passwords can be replaced like any others.
type file struct {
	path, content string
	at            Place
}

// What is larger is no configuration file, or folder of them.
const (
	maxInlineSize  = 64 << 10
	maxInlineFiles = 20
)

func (c *container) addFile(f *file) {
	if c.fileAt(f.path) == nil {
		c.files = append(c.files, f)
	}
}

func (c *container) fileAt(path string) *file {
	if i := slices.IndexFunc(c.files, func(f *file) bool { return f.path == path }); i >= 0 {
		return c.files[i]
	}
	return nil
}

var errNotInline = errors.New("is not a text of up to 64 KiB; put it in a volume")

// readInline reads a file that a container mounts. Only a limit on the whole import is fatal.
func (im *importer) readInline(source string, at Place) (string, error) {
	info, err := im.files.stat(source)
	if err != nil {
		return "", err
	}
	if info.Size() > maxInlineSize {
		return "", errNotInline
	}
	content, err := im.files.read(source)
	if isFatal(err) && im.files.reads <= maxFiles {
		err = cmp.Or(im.files.spend(at, 0, 0), errNotInline)
	}
	return content, err
}

// configFolder matches where a container looks for settings and scripts, and writes nothing.
var configFolder = regexp.MustCompile(`^/(etc|usr/local/etc|docker-entrypoint[^/]*)(/|$)`)

// settingsFile matches what a person writes, and an app only reads.
var settingsFile = regexp.MustCompile(`\.(conf|cfg|cnf|ini|toml|ya?ml|properties|template|sh|sql|py)$|Caddyfile$`)

func (c *container) hasFilesIn(folder string) bool {
	return slices.ContainsFunc(c.files, func(f *file) bool { return strings.HasPrefix(f.path, folder+"/") })
}

// addLocalFiles carries a file beside the compose file, or a folder of settings there. It reports false if the mount
// still needs a volume, as does any folder that the container may write to.
func (im *importer) addLocalFiles(c *container, e entry, source string) (bool, error) {
	info, err := im.files.stat(source)
	if err != nil {
		return false, err
	}
	names, needsVolume := []string{"."}, info.IsDir() && !e.ReadOnly && !configFolder.MatchString(e.Target)
	if info.IsDir() {
		// A folder with a compose file in it is a whole project, and no folder of settings.
		if isWithin(im.files.dir, source) || isWithin(e.dir, source) {
			return false, nil
		}
		names, _ = im.listFiles(source)
		mayHoldData := slices.ContainsFunc(names, func(name string) bool { return !settingsFile.MatchString(name) })
		if names == nil || needsVolume && mayHoldData {
			return false, nil
		}
	}
	var files []*file
	for _, name := range names {
		f := &file{path: path.Join(e.Target, name), at: e.at}
		f.content, err = im.readInline(filepath.Join(source, name), e.at)
		switch {
		case isFatal(err):
			return false, err
		case info.IsDir() && (err != nil || !isContainerPath(f.path)):
			return false, nil //nolint:nilerr // such a folder holds data, and becomes a volume
		case err != nil:
			c.flag(e.at, "the file %s is not carried: it %v", im.quoted(e.Source), err)
			return true, nil
		case isSecretFile(f):
			f.content = im.secretContent(path.Base(f.path), f.content, e.at)
		}
		files = append(files, f)
	}
	for _, f := range files {
		c.addFile(f)
		c.runThroughInterpreter(f)
	}
	if needsVolume {
		c.flag(e.at, "what %s holds is under files, which the container can only read; if it has to change them, "+
			"take them out there, and bring them with croft backup load", im.quoted(e.Source))
	} else if !e.ReadOnly {
		im.inform(e.at, "%s is copied into files, where the container can only read it", im.quoted(e.Source))
	}
	return !needsVolume, nil
}

func isWithin(inner, folder string) bool {
	relative, err := filepath.Rel(folder, inner)
	return err == nil && filepath.IsLocal(relative)
}

// listFiles returns the paths of all that a folder holds, if it is small.
func (im *importer) listFiles(folder string) (names []string, isSmall bool) {
	seen := 0
	for pending := []string{"."}; len(pending) > 0; pending = pending[1:] {
		for _, entry := range im.files.list(filepath.Join(folder, pending[0]), 2*maxInlineFiles) {
			name := path.Join(pending[0], entry.Name())
			switch seen++; {
			case seen >= 2*maxInlineFiles || len(names) == maxInlineFiles:
				return nil, false
			case hasWord(".gitkeep .gitignore .keep .DS_Store", entry.Name()):
			case entry.Type() == fs.ModeDir:
				pending = append(pending, name)
			default:
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names, true
}

var secretFileName = regexp.MustCompile(`^/run/secrets/|(?i)htpasswd$|\.pgpass$|\.netrc$`)

// isSecretFile reports whether a file is a password or a key as a whole.
func isSecretFile(f *file) bool {
	name := strings.TrimSuffix(path.Base(f.path), ".txt")
	isOneWord := len(strings.Fields(f.content)) == 1
	return strings.Contains(f.content, "PRIVATE KEY-----") || secretFileName.MatchString(f.path) ||
		isOneWord && isPasswordKey(name)
}

// secretContent returns the mark for a file that is a secret. As with secrets set, one line loses its line end.
func (im *importer) secretContent(name, content string, at Place) string {
	if line := strings.TrimRight(content, "\n"); !strings.Contains(line, "\n") {
		content = line
	}
	if content == "" || hasMark(content) {
		return cmp.Or(content, im.marks.unset(name, at))
	}
	im.userValues.WriteString(content + "\n")
	return im.marks.add(markKey{kind: passwordVariable, name: name, value: content}, at)
}

// runThroughInterpreter mends a command that starts a script, since files are not executable.
func (c *container) runThroughInterpreter(f *file) {
	line, _, _ := strings.Cut(f.content, "\n")
	interpreter, isScript := strings.CutPrefix(line, "#!")
	switch {
	case !isScript || strings.HasPrefix(f.path, "/docker-entrypoint-initdb.d/"): // those are sourced
	case len(c.command) > 0 && c.command[0] == f.path:
		c.command = append(strings.Fields(interpreter), c.command...)
	case len(c.command) == 0 && len(c.args) > 0 && c.args[0] == f.path:
		c.args = append(strings.Fields(interpreter), c.args...)
	case !strings.Contains(c.commandLine(), "sh "+f.path):
		c.flag(f.at, "the script %s is not executable here; have it run by its interpreter", f.path)
	}
}

// readFiles carries a service's configs and secrets.
func (im *importer) readFiles(c *container) error {
	for _, config := range c.config.Configs {
		if err := im.addResource(c, "configs", "/", types.FileReferenceConfig(config)); err != nil {
			return err
		}
	}
	for _, secret := range c.config.Secrets {
		if err := im.addResource(c, "secrets", "/run/secrets", types.FileReferenceConfig(secret)); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) addResource(c *container, section, folder string, use types.FileReferenceConfig) error {
	declared, isDeclared := im.resources[[2]string{section, use.Source}]
	if !isDeclared {
		return c.placeOf(section).errorf("%s: the top-level %[1]s has none named %q", section, shortened(use.Source))
	}
	f := &file{path: path.Clean(cmp.Or(use.Target, use.Source)), at: declared.at}
	if !path.IsAbs(f.path) {
		f.path = path.Join(folder, f.path)
	}
	var err error
	switch name, variable := declared.get("file").value(), declared.get("environment").value(); {
	case !isContainerPath(f.path) || len(c.files) > maxEntries:
		c.flag(c.placeOf(section), "%s: %s is not carried: croft cannot mount it there", section, shortened(use.Source))
		return nil
	case variable != "":
		f.content = cmp.Or(declared.variables[variable], im.marks.unset(variable, f.at))
	case name != "":
		if name, err = locate(declared.dir, name); err == nil {
			f.content, err = im.readInline(name, f.at)
		}
	case declared.get("content") != nil:
		f.content = declared.get("content").value()
	default:
		err = errors.New("is external")
	}
	switch {
	case isFatal(err):
		return err
	case section == "secrets" || isSecretFile(f):
		f.content = im.secretContent(use.Source, f.content, f.at)
		for _, m := range im.marks.in(f.content) {
			m.isPassword, m.isRequired = true, true
		}
		if err != nil {
			im.inform(f.at, "the secret %s has no value: its file %v", shortened(use.Source), err)
		}
	case err != nil:
		c.flag(f.at, "the config %s is not carried: it %v", shortened(use.Source), err)
		return nil
	}
	c.addFile(f)
	c.runThroughInterpreter(f)
	return nil
}
