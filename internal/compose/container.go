package compose

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/textfile"
)

// A container is a service of the compose file, on its way to being the app, one of its services or a job. Its texts
// may hold marks.
type container struct {
	*definition
	config  types.ServiceConfig
	labels  map[string]string
	program program
	// lacksEnvFile is set if some of its variables are unknown.
	lacksEnvFile bool
	isOneShot    bool

	// newName is its name in croft.yaml.
	newName string
	image   string
	// formerImage is set if image differs in its tag.
	formerImage      string
	command, args    []string
	init             [][]string
	workdir, user    string
	memory, cpu, shm string
	// isMemoryGuessed is set if the compose file has no limit, and the usual one would be too little.
	isMemoryGuessed bool
	env             []*variable
	files           []*file
	mounts          []*mount
	port            int
	ports           []*port
	isHTTPS         bool
	healthPath      string
	healthStart     time.Duration
	dump, load      []string
	schedule        string
	usesHostNetwork bool
	// access holds its lists that are commented out.
	access []access
	// remarks are notes that are comments too.
	notes, remarks []Note
}

// A variable is an entry of a container's environment.
type variable struct {
	key, value string
	at         Place
	// isInherited is set for a name alone, which Compose leaves unset unless it has a value for it.
	isInherited bool
	// isOff is set if it is commented out.
	isOff bool
}

func (c *container) variable(keys ...string) *variable {
	for _, key := range keys {
		if i := slices.IndexFunc(c.env, func(v *variable) bool { return v.key == key }); i >= 0 {
			return c.env[i]
		}
	}
	return nil
}

// setting returns the value of the first of some variables that the container has.
func (c *container) setting(keys ...string) string {
	if v := c.variable(keys...); v != nil {
		return v.value
	}
	return ""
}

// commandLine joins all the words that the container starts with.
func (c *container) commandLine() string { return strings.Join(slices.Concat(c.command, c.args), " ") }

// A text is one of a container's strings that can hold references.
type text struct {
	value *string
	at    Place
	// Either variable or file is set, or else it is a word of a command, between the words previous and next.
	variable       *variable
	file           *file
	previous, next string
}

// key returns the name of the variable, or "".
func (t text) key() string {
	if t.variable == nil {
		return ""
	}
	return t.variable.key
}

func (c *container) texts() []text {
	var texts []text
	for _, v := range c.env {
		texts = append(texts, text{value: &v.value, at: v.at, variable: v})
	}
	previous := ""
	for i, words := range [][]string{c.command, c.args} {
		at := c.placeOf([]string{"entrypoint", "command"}[i])
		for j := range words {
			if previous != "" {
				texts[len(texts)-1].next = words[j]
			}
			texts = append(texts, text{value: &words[j], at: at, previous: previous})
			previous = words[j]
		}
	}
	for _, f := range c.files {
		texts = append(texts, text{value: &f.content, at: f.at, file: f})
	}
	return texts
}

// drop takes a container out of the app.
func (im *importer) drop(c *container) {
	im.containers = slices.DeleteFunc(slices.Clone(im.containers), func(other *container) bool { return other == c })
}

func (im *importer) makeContainers(ctx context.Context) error {
	profiles := im.Profiles
	if len(profiles) == 0 {
		profiles = strings.Split(strings.ReplaceAll(im.variables["COMPOSE_PROFILES"], " ", ""), ",")
	}
	var offered []string
	for _, d := range im.services {
		c := &container{definition: d}
		if err := cmp.Or(ctx.Err(), im.decode(ctx, c)); err != nil {
			return err
		}
		offered = append(offered, c.config.Profiles...)
		switch {
		case d.layers == nil:
		case !c.config.HasProfile(profiles):
			im.leaveOut(c, "it needs --profile "+shortened(c.config.Profiles[0]))
		case c.config.GetScale() == 0:
			im.leaveOut(c, "it has no replicas")
		case c.config.Image == "" && d.last("build") == nil:
			im.remark(d.at, "the service %s is not carried: it has no image", shortened(d.name))
		default:
			if err := im.fill(c); err != nil {
				return err
			}
			im.containers = append(im.containers, c)
		}
	}
	for _, profile := range im.Profiles {
		if profile != "*" && !slices.Contains(offered, profile) {
			return im.start.errorf("no service has the profile %q", profile)
		}
	}
	if len(im.containers) == 0 {
		return im.nothingToRun(offered)
	}
	im.copyMounts()
	im.listNeedless()
	return im.checkSize()
}

func (im *importer) leaveOut(c *container, reason string) {
	im.inform(c.at, "the service %s is left out: %s", shortened(c.name), reason)
	im.remarks = append(im.remarks, im.notes[len(im.notes)-1])
}

func (im *importer) nothingToRun(profiles []string) error {
	if len(profiles) > 0 {
		profiles = slices.Compact(slices.Sorted(slices.Values(profiles)))
		return im.start.errorf("every service needs a profile; give --profile %s", prose.Alternatives(profiles))
	}
	if len(im.remarks) > 0 {
		first := im.remarks[0]
		return first.errorf("there is no service to run; %s", im.displayed(first.Message))
	}
	return im.start.errorf(`there is no service to run; a compose file lists them under "services:"`)
}

// checkSize refuses early what could not be written.
func (im *importer) checkSize() error {
	size := 0
	for _, c := range im.containers {
		for _, t := range c.texts() {
			if size += len(t.key()) + len(*t.value); size > maxFileSize {
				return t.at.errorf("the app would be larger than croft.yaml's limit of %d MiB",
					maxFileSize/textfile.MiB)
			}
		}
	}
	return im.marks.err
}

// fill carries over what depends on no other service.
func (im *importer) fill(c *container) error {
	c.image = c.config.Image
	c.program = programOf(c.image)
	c.command, c.args = slices.Clone(c.config.Entrypoint), slices.Clone(c.config.Command)
	if c.config.Entrypoint != nil && strings.Join(c.command, "") == "" {
		// An empty entrypoint makes the command the whole of it.
		c.command, c.args = c.args, nil
	}
	if dir := c.config.WorkingDir; dir == "/" || isContainerPath(dir) {
		c.workdir = path.Clean(dir)
	} else if dir != "" {
		c.flag(c.placeOf("working_dir"), "working_dir is not carried: it is not an absolute path")
	}
	steps := []func(*container) error{im.readEnv, im.readLabels, im.readPorts, im.readMounts, im.readFiles}
	for _, step := range steps {
		if err := step(c); err != nil {
			return err
		}
	}
	c.carryUser()
	c.carryResources()
	c.offerAccess()
	im.listLeftovers(c)
	return nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]{0,199}$`)

// readEnv reads the env files, and then the environment, which overrides them.
func (im *importer) readEnv(c *container) error {
	var own []*variable
	for _, l := range c.layers {
		for _, pair := range l.get("environment").pairs() {
			if pair.kind != yaml.ScalarNode {
				return pair.at.errorf("environment: expected NAME: value, or a list of NAME=value")
			}
			if pair.tag == "!reset" {
				continue
			}
			v := &variable{key: pair.key, value: pair.text, at: pair.at, isInherited: pair.isNull()}
			if v.isInherited {
				v.value = cmp.Or(l.variables[v.key], im.marks.unset(v.key, v.at))
			}
			own = append(own, v)
		}
	}
	fromFiles, err := im.readEnvFiles(c, own)
	if err != nil {
		return err
	}
	positions := map[string]int{}
	for _, v := range slices.Concat(fromFiles, own) {
		switch i, known := positions[v.key]; {
		case !variableName.MatchString(v.key):
			// Without its "=", the name may have the value in it.
			start := v.key[:len(v.key)-len(strings.TrimLeftFunc(v.key, isNameRune))]
			c.flag(v.at, "the variable %s... is not carried: croft takes no such name", shortened(start))
		case known:
			c.env[i] = v
		default:
			positions[v.key], c.env = len(c.env), append(c.env, v)
		}
	}
	return nil
}

// readLabels reads them only for what they tell a proxy.
func (im *importer) readLabels(c *container) error {
	c.labels = map[string]string{}
	for _, l := range c.layers {
		for _, entry := range l.get("label_file").items() {
			path, content, err := im.files.readFrom(l.dir, entry.text)
			if isFatal(err) {
				return err
			} else if err != nil {
				c.flag(entry.at, "the label file %s %v", im.quoted(entry.text), err)
			}
			for _, label := range im.parseRawEnvFile(im.files.name(path), content) {
				c.labels[label.key] = label.value
			}
		}
		for _, label := range slices.Concat(l.get("deploy", "labels").pairs(), l.get("labels").pairs()) {
			c.labels[label.key] = label.value()
		}
	}
	return nil
}
