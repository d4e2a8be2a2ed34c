package compose

import (
	"regexp"
	"slices"
	"strings"
)

// A span is a part of a text, in bytes.
type span struct{ start, end int }

type edit struct {
	span
	with string
}

// edited applies edits that are in order. It passes over one that overlaps the last.
func edited(text string, edits []edit) string {
	var out strings.Builder
	done := 0
	for _, e := range edits {
		if e.start >= done {
			out.WriteString(text[done:e.start] + e.with)
			done = e.end
		}
	}
	return out.String() + text[done:]
}

// hosts holds the names by which one container knows the others.
type hosts map[string]*container

func (im *importer) hostsFor(caller *container) hosts {
	known := hosts{}
	for _, c := range im.containers {
		known[c.config.Hostname], known[c.config.ContainerName] = c, c
		for _, l := range c.layers {
			for _, network := range l.get("networks").entries() {
				for _, alias := range network.get("aliases").items() {
					known[alias.text] = c
				}
			}
		}
	}
	for name := range known {
		// A whole domain name is the one that people use.
		if strings.Contains(name, ".") {
			delete(known, name)
		}
	}
	for _, c := range im.containers {
		known[c.name] = c
	}
	for _, link := range caller.config.Links {
		if name, alias, ok := strings.Cut(link, ":"); ok && known[name] != nil {
			known[alias] = known[name]
		}
	}
	delete(known, "localhost")
	return known
}

// A mention is a place where a text names a container as a host.
type mention struct {
	span
	target *container
	// port is 0 if none follows.
	port   int
	scheme string
}

// maxContext is how far from a name its meaning is looked for.
const maxContext = 300

var (
	hostWord    = regexp.MustCompile(`[A-Za-z0-9_](?:[A-Za-z0-9_.-]*[A-Za-z0-9_])?`)
	portAfter   = regexp.MustCompile(`^:([0-9]{2,5})($|[^0-9A-Za-z.@_-])`)
	loginAfter  = regexp.MustCompile(`^(:[^/\s@,]*)?@`)
	urlBefore   = regexp.MustCompile(`([A-Za-z][A-Za-z0-9+:]*)://(?:([^:/@\s]*)(?::([^\s/]*))?@)?$`)
	introducers = regexp.MustCompile(`(?i)(@tcp\(|(^|\s)(-h|--host|--hostname|--to|nc( +-\w+)*|ping|reverse_proxy) +|` +
		`(?m:^\s*server +)|(host|hostname|server|addr|address)["']? *(=>|[=:]) *["']?)$`)
	hostKey = regexp.MustCompile(`(HOST|HOSTS|HOSTNAME|SERVER|SERVERS|ADDR|ADDRESS|ENDPOINT|URL|URI|NODES|BROKERS?|` +
		`SEEDS|UPSTREAM|IP)$`)
)

// particularHost matches the end of a key in which a word follows that for the host.
const particularHost = `HOST(S|NAME)?_(NAME|READ|WRITE|RO|RW|PRIMARY|REPLICA|[0-9]+)|SERVER_NAME`

var particularHostKey = regexp.MustCompile(`(^|_)(` + particularHost + `)$`)

// isHostKey reports whether a variable's value is a host. A store's name is often another value too, as in DB_TYPE.
func isHostKey(key string) bool {
	return hostKey.MatchString(lastWord(key)) || particularHostKey.MatchString(inCapitals(key))
}

// mentions goes by position alone.
func (known hosts) mentions(t text) (found []mention) {
	value := *t.value
	for _, at := range hostWord.FindAllStringIndex(value, -1) {
		m := mention{span: span{at[0], at[1]}, target: known[value[at[0]:at[1]]]}
		if m.target == nil {
			continue
		}
		before, after := value[max(0, m.start-maxContext):m.start], value[m.end:min(len(value), m.end+maxContext)]
		if strings.HasPrefix(after, "://") || loginAfter.MatchString(after) {
			continue
		}
		if match := portAfter.FindStringSubmatch(after); match != nil {
			m.port = portNumber(match[1])
		}
		if match := urlBefore.FindStringSubmatch(before); match != nil {
			m.scheme = match[1]
		}
		isListed := (before == "" || strings.ContainsAny(before[len(before)-1:], ", ")) &&
			(after == "" || strings.ContainsAny(after[:1], ",: /"))
		switch {
		case m.scheme != "",
			m.port != 0 && !strings.HasSuffix(before, "/"),
			isListed && isHostKey(t.key()),
			introducers.MatchString(t.previous + " " + before):
			found = append(found, m)
		}
	}
	return found
}

// names reports whether a container names another as a host.
func (im *importer) names(caller, target *container) bool {
	hosts := im.hostsFor(caller)
	return slices.ContainsFunc(caller.texts(), func(t text) bool {
		return slices.ContainsFunc(hosts.mentions(t), func(m mention) bool { return m.target == target })
	})
}

func (im *importer) isMentioned(target *container) bool {
	return slices.ContainsFunc(im.others(target), func(caller *container) bool { return im.names(caller, target) })
}
