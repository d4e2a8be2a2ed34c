package compose

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/format"
	"github.com/compose-spec/compose-go/v2/types"
	"go.yaml.in/yaml/v3"
)

type mount struct {
	*volume
	path       string
	isReadOnly bool
	at         Place
}

// isContainerPath reports whether croft.yaml takes a path for a mount.
func isContainerPath(name string) bool {
	isPlain := !strings.ContainsFunc(name, needsEscape) && !hasMark(name) && !strings.Contains(name, "((")
	return isPlain && path.IsAbs(name) && path.Clean(name) != "/" && len(name) < 500
}

// An entry is one item of a service's volumes.
type entry struct {
	types.ServiceVolumeConfig
	*node
	dir string
}

func (im *importer) readMounts(c *container) error {
	var entries []entry
	for _, l := range c.layers {
		items := l.get("volumes").items()
		if len(items) > maxEntries {
			return l.get("volumes").at.errorf("a service has more volumes than the limit of %d", maxEntries)
		}
		for _, item := range items {
			config, err := parseMount(item)
			if err != nil {
				return err
			}
			entries = slices.DeleteFunc(entries, func(e entry) bool { return e.Target == config.Target })
			entries = append(entries, entry{config, item, l.dir})
		}
	}
	for _, folder := range c.config.Tmpfs[:min(len(c.config.Tmpfs), maxEntries)] {
		target, _, _ := strings.Cut(folder, ":")
		config := types.ServiceVolumeConfig{Type: types.VolumeTypeTmpfs, Target: path.Clean(target)}
		entries = append(entries, entry{ServiceVolumeConfig: config, node: c.last("tmpfs")})
	}
	for _, e := range entries {
		if err := im.addMount(c, e); err != nil {
			return err
		}
	}
	return nil
}

// writtenMounts also has those that were not carried.
func (c *container) writtenMounts() (entries []entry) {
	for _, l := range c.layers {
		for _, item := range l.get("volumes").items() {
			config, _ := parseMount(item) // readMounts has refused what is wrong
			entries = append(entries, entry{config, item, l.dir})
		}
	}
	return entries
}

func parseMount(item *node) (config types.ServiceVolumeConfig, err error) {
	if item.kind == yaml.MappingNode {
		config = types.ServiceVolumeConfig{
			Type: item.get("type").value(), Source: item.get("source").value(), Target: item.get("target").value(),
			ReadOnly: item.get("read_only").value() == "true",
		}
	} else if config, err = format.ParseVolume(strings.TrimPrefix(item.text, ":")); err != nil {
		config.Target = ""
	}
	if config.Target == "" {
		return config, item.at.errorf(`volumes: expected a mount such as "data:/data" or "./config:/config:ro"`)
	}
	// To compose-go a variable with no value is a name, and what follows it shows that it is a folder.
	if config.Type == types.VolumeTypeVolume && strings.Contains(config.Source, "/") {
		config.Type = types.VolumeTypeBind
	}
	config.Target = path.Clean(config.Target)
	return config, nil
}

var engineSocket = regexp.MustCompile(`/(docker|podman|containerd)\.sock$|docker_engine$`)

func (im *importer) addMount(c *container, e entry) error {
	switch {
	case engineSocket.MatchString(e.Source) || engineSocket.MatchString(e.Target):
		c.flag(e.at, "the Docker socket %s is not carried: %s", shortened(e.Source), dockerSocketReason)
	case !isContainerPath(e.Target):
		c.flag(e.at, "the mount at %s is not carried: that is no absolute path", shortened(e.Target))
	case e.get("content") != nil:
		c.addFile(&file{path: e.Target, content: e.get("content").value(), at: e.at})
	case e.Type == types.VolumeTypeTmpfs:
		im.addScratch(c, e)
	case e.Type == types.VolumeTypeBind:
		return im.addBind(c, e)
	case e.Type != types.VolumeTypeVolume && e.Type != "":
		c.flag(e.at, "the mount at %s is not carried: croft has no type %s", e.Target, shortened(e.Type))
	case e.Source == "":
		im.mount(c, e, im.volumeOf(c.name+"\x00"+e.Target, path.Base(e.Target)))
	default:
		return im.addNamed(c, e)
	}
	return nil
}

func (im *importer) mount(c *container, e entry, v *volume) {
	if slices.ContainsFunc(c.mounts, func(m *mount) bool { return m.path == e.Target }) {
		return
	}
	if i := slices.IndexFunc(c.mounts, func(m *mount) bool { return m.volume == v }); i >= 0 {
		if !v.isOff {
			c.flag(e.at, "%s is a volume apart from %s, since a container mounts each only once",
				e.Target, c.mounts[i].path)
		}
		other := im.volumeOf(c.name+"\x00"+e.Target, path.Base(e.Target))
		other.host, other.hostType, other.isOff = v.host, v.hostType, v.isOff
		v = other
	}
	c.mounts = append(c.mounts, &mount{volume: v, path: e.Target, isReadOnly: e.ReadOnly, at: e.at})
}

func (im *importer) addScratch(c *container, e entry) {
	switch e.Target {
	case "/tmp": // every container has that
	case "/dev/shm":
		c.shm = cmp.Or(c.shm, amount(usualMemory/2))
	default:
		v := im.volumeOf(c.name+"\x00"+e.Target, path.Base(e.Target))
		v.isScratch = true
		im.mount(c, e, v)
	}
}

func (im *importer) addNamed(c *container, e entry) error {
	declared := im.resources[[2]string{"volumes", e.Source}]
	options := declared.get("driver_opts")
	if device := options.get("device").value(); device != "" && strings.Contains(options.get("o").value(), "bind") {
		e.Source, e.dir = device, declared.dir
		return im.addBind(c, e)
	}
	if isOneMark(e.Source) && looksLikeFile(e.Target) {
		c.flag(e.at, "the file %s is not carried, since %s has no value; put its text under files", e.Target, e.Source)
		return nil
	}
	driver := declared.get("driver").value()
	if options.get("type").value() != "tmpfs" && (options != nil || driver != "" && driver != "local") {
		c.flag(declared.at,
			"the driver of the volume %s is not carried: it is an ordinary one; a share goes under folders",
			shortened(e.Source))
	}
	if external := declared.get("external"); !external.isNull() && external.text != "false" {
		c.mention(external.at, "the external volume %s is the app's own here, and starts empty", shortened(e.Source))
	}
	source := path.Join(e.Source, e.get("volume", "subpath").value())
	im.mount(c, e, im.volumeOf(namedVolume+source, source))
	return nil
}

var (
	// systemPath matches what an app can only want from the machine itself.
	systemPath = regexp.MustCompile(
		`^/(etc|proc|sys|run|lib|lib64|usr|bin|sbin|boot|var/run|var/log|var/lib/docker)(/|$)`)
	// fileEnding leaves out folders such as conf.d and .n8n.
	fileEnding = regexp.MustCompile(`((^|/)(\.env|\.htpasswd|[A-Z][a-z]+file)|[^/]\.(conf|cfg|cnf|config|ini|` +
		`env|json5?|toml|xml|ya?ml|properties|txt|sh|py|php|rb|js|sql|html|css|template|` +
		`crt|key|pem|pub|db|sqlite3?|log|png|ico|svg))$`)
	clockFile = regexp.MustCompile(`^/etc/(localtime|timezone)$`)
)

func looksLikeFile(name string) bool {
	return fileEnding.MatchString(name) || clockFile.MatchString(name)
}

func (im *importer) addBind(c *container, e entry) error {
	if path.IsAbs(e.Source) && !hasMark(e.Source) {
		im.addHostPath(c, e)
		return nil
	}
	source, err := locate(e.dir, e.Source)
	if err != nil {
		source = path.Clean(e.Source)
	} else if _, err = im.files.stat(source); err == nil {
		if carried, err := im.addLocalFiles(c, e, source); carried || err != nil {
			return err
		}
	}
	if looksLikeFile(e.Target) && e.get("is_directory").value() != "true" {
		c.flag(e.at, "the file %s is not carried: it %v", im.quoted(e.Source), cmp.Or(err, errNotRegular))
		return nil
	}
	// Two variables with no value are two places.
	first, _, _ := strings.Cut(e.Source, "/")
	if !isOneMark(first) {
		first = ""
	}
	hint := path.Base(e.Source)
	if label(hint, maxVolumeName) == "" {
		hint = path.Base(e.Target)
	}
	v := im.volumeOf(first+source, hint)
	im.mount(c, e, v)
	names, isSmall := im.listFiles(source)
	hasData := err == nil && (len(names) > 0 || !isSmall) && !c.hasFilesIn(e.Target)
	if hasData {
		v.folder = source
	}
	switch {
	case hasData:
		c.mention(e.at, "%s is now a volume, which starts empty; croft backup load brings what the folder holds",
			im.quoted(e.Source))
	case err != nil && !errors.Is(err, errMissing):
		c.mention(e.at, "%s is now a volume, which starts empty: it %v", im.quoted(e.Source), err)
	case first != "":
		im.inform(im.marks.only(first).at, "%s has no value, so what is under it is in the app's own volumes", first)
	}
	return nil
}

func (im *importer) addHostPath(c *container, e entry) {
	source := path.Clean(e.Source)
	switch {
	case source == "/dev/shm":
		im.addScratch(c, e)
		return
	case strings.HasPrefix(source, "/dev/") && strings.HasPrefix(e.Target, "/dev/"):
		c.addDevice(e.at, source, e.Target)
		return
	case !isContainerPath(source):
		c.flag(e.at, "the mount of %s is not carried: name the folders of the machine that it needs", shortened(source))
		return
	}
	v := im.volumeOf("host:"+source, path.Base(source))
	if v.host == "" {
		v.host = source
		v.isOff = e.ReadOnly || systemPath.MatchString(source) || looksLikeFile(source) ||
			strings.HasPrefix(source, "/dev") || strings.HasSuffix(source, ".sock")
		if looksLikeFile(source) && !clockFile.MatchString(source) {
			v.hostType = "file"
		}
	}
	im.mount(c, e, v)
	if clockFile.MatchString(source) {
		im.inform(e.at, "%s is commented out; timezone in croft.yaml sets every app's", source)
	} else {
		c.offer(e.at, "the machine's "+shortened(source))
	}
}

// copyMounts carries volumes_from.
func (im *importer) copyMounts() {
	for _, c := range im.containers {
		for _, from := range c.config.VolumesFrom {
			name, mode, _ := strings.Cut(from, ":")
			i := slices.IndexFunc(im.containers, func(other *container) bool { return other.name == name })
			if i < 0 {
				c.flag(c.placeOf("volumes_from"),
					"volumes_from: %s is not carried: it is no service here", shortened(from))
				continue
			}
			im.shareMounts(c, im.containers[i], mode == "ro")
		}
	}
}

// shareMounts gives a container the volumes and files of another, where it has none of its own.
func (im *importer) shareMounts(c, from *container, isReadOnly bool) {
	for _, m := range from.mounts {
		config := types.ServiceVolumeConfig{Target: m.path, ReadOnly: m.isReadOnly || isReadOnly}
		if e := (entry{ServiceVolumeConfig: config, node: &node{at: m.at}}); m.isScratch {
			im.addScratch(c, e)
		} else {
			im.mount(c, e, m.volume)
		}
	}
	for _, f := range from.files {
		c.addFile(new(*f))
	}
}
