package compose

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxWidth is that of the text, which croft.yaml indents once more.
const maxWidth = 118

// A writer writes the app. A comment in prose starts with a capital, and one that can be turned on is KEY: VALUE.
type writer struct {
	*importer
	out   strings.Builder
	depth int
	// declared holds the volumes of which a container has said what they are.
	declared map[*volume]bool
}

// inOrder lists the containers as they are written.
func (im *importer) inOrder() []*container {
	rest := im.others(im.web)
	slices.SortStableFunc(rest, func(a, b *container) int { return min(len(a.schedule), 1) - min(len(b.schedule), 1) })
	return append([]*container{im.web}, rest...)
}

// sourceName names the compose file as the user did, unless that was by a path which only this machine has.
func (im *importer) sourceName() string {
	switch {
	case im.GivenAs == "" || filepath.IsAbs(im.GivenAs):
		return im.start.File
	case filepath.Base(im.GivenAs) == im.start.File:
		return im.GivenAs
	}
	return filepath.Join(im.GivenAs, im.start.File)
}

func (im *importer) write() string {
	w := &writer{importer: im, declared: map[*volume]bool{}}
	w.comment("Imported from " + im.sourceName() + ".")
	w.section(scalar(im.name, false), func() {
		w.container(im.web)
		for _, section := range []string{"services", "jobs"} {
			members := slices.DeleteFunc(im.inOrder()[1:], func(c *container) bool {
				return (c.schedule != "") != (section == "jobs")
			})
			if len(members) == 0 {
				continue
			}
			w.section(section, func() {
				for _, c := range members {
					w.section(scalar(c.newName, false), func() { w.container(c) })
				}
			})
		}
		w.remarks(im.remarks)
	})
	return w.out.String()
}

func (w *writer) line(format string, args ...any) {
	w.out.WriteString(strings.Repeat("  ", w.depth) + fmt.Sprintf(format, args...) + "\n")
}

func (w *writer) section(key string, body func()) {
	w.line("%s:", key)
	w.depth++
	body()
	w.depth--
}

func (w *writer) comment(message string) {
	line := "#"
	for word := range strings.FieldsSeq(w.displayed(message)) {
		// A line that began with "word:" could be taken for one to turn on.
		if 2*w.depth+len(line)+len(word) >= maxWidth && len(line) > len("#  ") && !strings.HasSuffix(word, ":") {
			w.line("%s", line)
			line = "#  "
		}
		line += " " + word
	}
	w.line("%s", line)
}

func (w *writer) remarks(notes []Note) {
	seen := map[Note]bool{}
	for _, note := range slices.SortedStableFunc(slices.Values(notes), w.compareNotes) {
		if !seen[note] {
			w.comment(fmt.Sprintf("From %s, %s.", note.Place, note.Message))
		}
		seen[note] = true
	}
}

// setting writes a key, unless its value is empty.
func (w *writer) setting(key, value string) {
	if value != "" {
		w.line("%s: %s", key, scalar(value, false))
	}
}

// text writes a value that may have marks and several lines, after a key with its colon or a list's dash.
func (w *writer) text(lead, value string) {
	value = w.marks.written(value)
	header, lines, ok := block(value)
	if !ok {
		w.line("%s %s", lead, scalar(value, false))
		return
	}
	w.line("%s %s", lead, header)
	for _, line := range lines {
		if line == "" {
			w.out.WriteString("\n")
		} else {
			w.line("  %s", line)
		}
	}
}

// words writes a command on one line if it fits.
func (w *writer) words(lead string, words []string) {
	if len(words) == 0 {
		return
	}
	var written []string
	for _, word := range words {
		written = append(written, w.marks.written(word))
	}
	list := flowList(written)
	if 2*w.depth+len(lead)+len(list) < maxWidth && !strings.Contains(strings.Join(words, ""), "\n") {
		w.line("%s %s", lead, list)
		return
	}
	w.line("%s", lead)
	w.depth++
	for _, word := range words {
		w.text("-", word)
	}
	w.depth--
}

// flowMap writes the pairs of keys and values that have a value.
func flowMap(pairs ...string) string {
	var entries []string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			entries = append(entries, pair[0]+": "+scalar(pair[1], true))
		}
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

// when returns a value if a condition holds.
func when(condition bool, value string) string {
	if condition {
		return value
	}
	return ""
}

func (w *writer) container(c *container) {
	if c.schedule != "" {
		w.line("schedule: %q", c.schedule)
	}
	w.line("image: %s%s", c.image, when(c.formerImage != "", "  # was "+w.displayed(c.formerImage)))
	w.words("command:", c.command)
	w.words("args:", c.args)
	if c.init != nil {
		w.section("init", func() {
			for _, words := range c.init {
				w.words("-", words)
			}
		})
	}
	w.setting("workdir", c.workdir)
	if c.user != "" {
		w.line("user: %s", scalar(c.user, true))
	}
	w.listener(c)
	if c.memory != "" || c.cpu != "" {
		w.line("resources: %s%s", flowMap("memory", c.memory, "cpu", c.cpu),
			when(c.isMemoryGuessed, "  # a cluster's usual 512Mi is too little"))
	}
	w.setting("shm", c.shm)
	if c.usesHostNetwork {
		w.line("# network: host")
	}
	for _, a := range c.access {
		w.line("# %s: %s", a.key, flowList(a.items))
	}
	if c == w.web && w.hasDatabase {
		w.line("database: true")
	}
	w.volumes(c)
	w.env(c)
	if c.files != nil {
		w.section("files", func() {
			for _, f := range c.files {
				w.text(scalar(f.path, false)+":", f.content)
			}
		})
	}
	if c.dump != nil {
		w.section("backup", func() {
			w.words("dump:", c.dump)
			w.words("load:", c.load)
		})
	}
	w.remarks(c.remarks)
}

func (w *writer) listener(c *container) {
	if c.port != 0 {
		w.line("port: %d", c.port)
		w.setting("protocol", when(c.isHTTPS, "https"))
	}
	if c.healthStart != 0 {
		start := when(c.healthStart%time.Minute == 0, fmt.Sprintf("%dm", c.healthStart/time.Minute))
		w.line("health: %s", flowMap("path", c.healthPath, "start", cmp.Or(start, c.healthStart.String())))
	} else {
		w.setting("health", c.healthPath)
	}
	if len(c.ports) == 0 {
		return
	}
	// An empty section counts as absent, so each of its lines can be turned on alone.
	w.section("ports", func() {
		taken := map[string]bool{}
		for _, p := range c.ports {
			known := portNames[p.number]
			name := unique(func(name string) bool { return taken[name] }, "-",
				known, when(known != "", known+"-"+p.protocol()), fmt.Sprint(p.protocol(), "-", p.number))
			taken[name] = true
			w.port(c, name, p)
		}
	})
}

func (w *writer) port(c *container, name string, p *port) {
	number, protocol := strconv.Itoa(p.number), when(p.isUDP, "udp")
	switch {
	case !p.isPublished && !p.isUDP:
		w.line("%s: %s", name, number)
	case !p.isPublished:
		w.line("%s: %s", name, flowMap("port", number, "protocol", protocol))
	case p.isCalled && p.number != c.port:
		w.section(name, func() {
			w.setting("port", number)
			w.setting("protocol", protocol)
			w.line("# expose: internal")
		})
	default:
		published := when(p.published != p.number, strconv.Itoa(p.published))
		w.line("# %s: %s", name,
			flowMap("port", number, "protocol", protocol, "published", published, "expose", "internal"))
	}
}

func (w *writer) volumes(c *container) {
	if len(c.mounts) == 0 {
		// A job would otherwise have the app's.
		if c.schedule != "" && len(w.web.mounts) > 0 {
			w.line("volumes: {}")
		}
		return
	}
	w.section("volumes", func() {
		for _, m := range c.mounts {
			name, readOnly, isFirst := scalar(m.name, false), when(m.isReadOnly, "true"), !w.declared[m.volume]
			w.declared[m.volume] = true
			backup := when(isFirst && m.isDumped, "false")
			reason := when(backup != "", "  # its dump is backed up instead")
			switch {
			case m.isOff:
				w.line("# %s: %s", name,
					flowMap("path", m.path, "host", m.host, "type", m.hostType, "readOnly", readOnly))
			case m.host != "" && isFirst:
				w.section(name, func() {
					w.setting("path", m.path)
					w.setting("readOnly", readOnly)
					if backup != "" {
						w.line("backup: %s%s", backup, reason)
					}
					w.line("# host: %s", scalar(m.host, false))
				})
			default:
				scratch := when(m.isScratch, "true")
				w.line("%s: %s%s", name,
					flowMap("path", m.path, "readOnly", readOnly, "scratch", scratch, "backup", backup), reason)
			}
		}
	})
}

func (w *writer) env(c *container) {
	if len(c.env) == 0 {
		if c.schedule != "" && len(w.web.env)+len(w.web.files) > 0 {
			w.line("env: {}")
		}
		return
	}
	anchor := w.name + "-env"
	own, isMerged := w.beyondTheApps(c)
	switch {
	case isMerged && len(own) == 0:
		w.line("env: *%s", anchor)
		return
	case isMerged:
		w.line("env:")
		w.line("  <<: *%s", anchor)
	case c == w.web && slices.ContainsFunc(w.containers, func(other *container) bool {
		_, isMerged := w.beyondTheApps(other)
		return isMerged
	}):
		w.line("env: &%s", anchor)
	default:
		w.line("env:")
	}
	w.depth++
	for _, v := range own {
		if key := scalar(v.key, false); v.isOff {
			w.line("# %s: %s", key, scalar(w.marks.written(v.value), false))
		} else {
			w.text(key+":", v.value)
		}
	}
	w.depth--
}

// minShared is the number of variables from which an anchor reads better than a copy.
const minShared = 6

// beyondTheApps returns the variables to write for a container. If it has all the app's, as a worker does, those are
// only the ones that differ, and the rest are to be merged.
func (w *writer) beyondTheApps(c *container) (own []*variable, isMerged bool) {
	apps, shared := map[string]*variable{}, 0
	for _, v := range w.web.env {
		apps[v.key] = v
	}
	for _, v := range c.env {
		switch other := apps[v.key]; {
		case other != nil && other.isOff != v.isOff:
			return c.env, false
		case other == nil || w.marks.written(other.value) != w.marks.written(v.value):
			own = append(own, v)
		case !v.isOff:
			shared++
		}
		delete(apps, v.key)
	}
	if c == w.web || len(apps) > 0 || shared < minShared {
		return c.env, false
	}
	return own, true
}
