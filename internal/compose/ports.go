package compose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"go.yaml.in/yaml/v3"
)

// A port is one that a container listens on.
type port struct {
	number int
	isUDP  bool
	at     Place
	// isPublished is set if the compose file publishes it, under the number published if it says which.
	isPublished bool
	published   int
	// isCalled is set if other containers connect to it.
	isCalled bool
}

// portNames has the ports that are known not to serve web pages.
var portNames = map[int]string{
	21: "ftp", 22: "ssh", 25: "smtp", 53: "dns", 67: "dhcp", 69: "tftp", 110: "pop3", 123: "ntp", 139: "netbios",
	143: "imap", 389: "ldap", 445: "smb", 465: "smtps", 514: "syslog", 587: "submission", 636: "ldaps", 853: "dns-tls",
	993: "imaps", 995: "pop3s", 1883: "mqtt", 1900: "ssdp", 1935: "rtmp", 2022: "sftp", 2222: "ssh", 3306: "mysql",
	3478: "stun", 5353: "mdns", 5432: "postgres", 5672: "amqp", 5900: "vnc", 6379: "redis", 6881: "torrent",
	8554: "rtsp", 8883: "mqtts", 11211: "memcached", 22000: "sync", 25565: "minecraft", 27017: "mongo",
	51413: "torrent", 51820: "wireguard",
}

func (p *port) mayBeHTTP() bool { return !p.isUDP && portNames[p.number] == "" }

func (p *port) protocol() string {
	if p.isUDP {
		return "udp"
	}
	return "tcp"
}

func isHTTPSPort(number int) bool { return number == 443 || number == 8443 || number == 9443 }

// listensOn returns the container's entry for a port, which it adds if need be.
func (c *container) listensOn(number int, isUDP bool, at Place) *port {
	for _, p := range c.ports {
		if p.number == number && p.isUDP == isUDP {
			return p
		}
	}
	c.ports = append(c.ports, &port{number: number, isUDP: isUDP, at: at})
	return c.ports[len(c.ports)-1]
}

// maxRange is the most ports that one range may have, since croft.yaml has an entry for each.
const maxRange = 10

var portRange = regexp.MustCompile(`([0-9]+)-([0-9]+)`)

func (im *importer) readPorts(c *container) error {
	c.usesHostNetwork = c.config.NetworkMode == "host"
	for _, l := range c.layers {
		entries := l.get("ports").items()
		if len(entries) > maxEntries {
			return l.get("ports").at.errorf("a service has more ports than the limit of %d", maxEntries)
		}
		for _, entry := range entries {
			if err := c.readPort(entry); err != nil {
				return err
			}
		}
	}
	for _, exposed := range c.config.Expose[:min(len(c.config.Expose), maxEntries)] {
		number, protocol, _ := strings.Cut(exposed, "/")
		if portNumber(number) == 0 {
			c.flag(c.placeOf("expose"), "expose: %s is not carried: list each port under ports", shortened(exposed))
			continue
		}
		c.listensOn(portNumber(number), protocol == "udp", c.placeOf("expose")).isCalled = true
	}
	return nil
}

func (c *container) readPort(entry *node) error {
	mapping := entry.text
	if entry.kind == yaml.MappingNode {
		mapping = fmt.Sprintf("%s:%s/%s", entry.get("published").value(), entry.get("target").value(),
			cmp.Or(entry.get("protocol").value(), "tcp"))
	}
	// The address makes no difference, and neither does an outer port that has no value.
	parts := strings.Split(mapping, ":")
	inside, outside := parts[len(parts)-1], ""
	if len(parts) > 1 && !hasMark(parts[len(parts)-2]) {
		outside = parts[len(parts)-2]
	}
	// The container is told which port to use, so any will do.
	if isOneMark(inside) && slices.ContainsFunc(c.env, func(v *variable) bool { return v.value == inside }) {
		for _, t := range c.texts() {
			*t.value = strings.ReplaceAll(*t.value, inside, fmt.Sprint(8080+len(c.ports)))
		}
		inside = fmt.Sprint(8080 + len(c.ports))
	}
	if hasMark(inside) {
		c.flag(entry.at, "the port %s is not carried, since it lacks a variable's value", shortened(mapping))
		return nil
	}
	match := portRange.FindStringSubmatch(inside)
	if match != nil && portNumber(match[2])-portNumber(match[1]) >= maxRange {
		c.flag(entry.at, "the ports %s are not carried: croft has no ranges; list those that it needs",
			shortened(mapping))
		return nil
	}
	parsed, err := types.ParsePortConfig(strings.TrimPrefix(outside+":"+inside, ":"))
	if err != nil {
		return entry.at.errorf(`ports: expected a port such as "8080:80" or "53:53/udp"`)
	}
	for _, p := range parsed {
		if p.Target == 0 || p.Protocol != "tcp" && p.Protocol != "udp" {
			c.flag(entry.at, "the port %s is not carried: croft has TCP and UDP ports from 1 up", shortened(mapping))
			continue
		}
		own := c.listensOn(int(p.Target), p.Protocol == "udp", entry.at)
		own.isPublished, own.published = true, cmp.Or(own.published, portNumber(p.Published))
	}
	return nil
}

var usualWebPorts = []int{80, 8080, 3000, 8000}

// declaredWebPort returns the likeliest port for a service's pages that its own keys give, or 0.
func (c *container) declaredWebPort() int {
	if number := c.routedPort(); number != 0 {
		return number
	}
	for _, v := range c.env {
		if match := addressVariable.FindStringSubmatch(v.key); match != nil && portNumber(match[1]) != 0 {
			return portNumber(match[1])
		}
	}
	checked := c.checkedURL().port
	rank := func(p *port) (rank int) {
		for _, sign := range []bool{
			p.isPublished, !isHTTPSPort(p.number), p.number == checked, slices.Contains(usualWebPorts, p.number),
		} {
			if rank *= 2; sign {
				rank++
			}
		}
		return rank
	}
	candidates := slices.DeleteFunc(slices.Clone(c.ports), func(p *port) bool { return !p.mayBeHTTP() })
	if len(candidates) == 0 {
		return checked
	}
	return slices.MaxFunc(candidates, func(a, b *port) int { return rank(a) - rank(b) }).number
}

func (im *importer) chooseWebPort() {
	web := im.web
	web.port = cmp.Or(web.port, web.declaredWebPort())
	for _, v := range web.env {
		isOwnPort := lastWord(v.key) == "PORT" && !slices.ContainsFunc(wordsOf(v.key), func(word string) bool {
			return !hasWord("PORT HTTP WEB WEBUI APP SERVER LISTEN", word) && !slices.Contains(im.ownWords(), word)
		})
		if isOwnPort {
			web.port = cmp.Or(web.port, portNumber(v.value))
		}
	}
	if known := web.program.ports; len(known) > 0 && portNames[known[0]] == "" {
		web.port = cmp.Or(web.port, known[0])
	}
	if web.port == 0 {
		web.flag(web.at,
			"no port is known to serve web pages; if one does, give it as port, and the app gets an address")
	}
	web.isHTTPS = isHTTPSPort(web.port) || web.checkedURL().port == web.port && web.checkedURL().isHTTPS
	for key, value := range web.labels {
		web.isHTTPS = web.isHTTPS || strings.HasSuffix(key, ".loadbalancer.server.scheme") && value == "https"
	}
}

// portFlag is how Redis and its like are given another port.
var portFlag = regexp.MustCompile(`--port[ =]([0-9]+)`)

// findCalledPorts declares the ports at which the containers reach each other, since croft opens no others.
func (im *importer) findCalledPorts() {
	for _, c := range im.others(im.web) {
		known := c.program.ports
		if match := portFlag.FindStringSubmatch(c.commandLine()); match != nil && portNumber(match[1]) != 0 {
			known = []int{portNumber(match[1])}
		}
		if number := portNumber(c.setting("PGPORT", "MYSQL_TCP_PORT")); number != 0 && c.program.isBackend() {
			known = []int{number}
		}
		if c.program.isProxy() {
			continue // its configuration says where it listens
		}
		for _, number := range known {
			c.listensOn(number, false, c.at).isCalled = true
			c.port = cmp.Or(c.port, number)
		}
	}
	isCalled := map[*container]bool{}
	for _, caller := range im.containers {
		hosts := im.hostsFor(caller)
		for name := range caller.config.DependsOn {
			// An image may have another's address as a default.
			if target := hosts[name]; target != nil && target.image != caller.image && !target.isOneShot {
				isCalled[target] = true
			}
		}
		for _, t := range caller.texts() {
			for _, m := range hosts.mentions(t) {
				if m.target == caller {
					continue
				}
				isCalled[m.target] = true
				if number := caller.calledPort(t, m); number != 0 && len(m.target.ports) < maxEntries {
					m.target.listensOn(number, m.scheme == "udp", t.at).isCalled = true
				}
			}
		}
	}
	for _, c := range im.others(im.web) {
		for _, p := range c.ports {
			if p.isCalled && !p.isUDP {
				c.port = cmp.Or(c.port, p.number)
			}
		}
		if !c.isOneShot {
			c.port = cmp.Or(c.port, c.declaredWebPort())
		}
		if isCalled[c] && c.port == 0 {
			c.flag(c.at, "others use %s, and its port is not known; if it has one, give it as port", shortened(c.name))
		}
	}
}

// calledPort returns the port that goes with a host, or 0.
func (c *container) calledPort(t text, m mention) int {
	if m.port != 0 {
		return m.port
	}
	for _, suffix := range []string{"HOSTNAME", "HOST", "SERVER", "ADDRESS", "ADDR"} {
		if prefix, ok := strings.CutSuffix(t.key(), suffix); ok && portNumber(c.setting(prefix+"PORT")) != 0 {
			return portNumber(c.setting(prefix + "PORT"))
		}
	}
	hasPortVariable := strings.HasPrefix((*t.value)[m.end:], ":")
	if m.scheme == "http" && !hasPortVariable && len(m.target.ports) == 0 && m.target.checkedURL().port == 0 {
		return 80
	}
	return 0
}

// platformPorts are those that a node or the platform may have for itself.
var platformPorts = []int{
	22, 80, 443, 6443, 6444, 8081, 8082, 8083, 8443, 8472, 9100, 10010, 10248, 10249, 10250, 10256, 10257, 10258, 10259,
}

// offerPorts decides what is commented out for each published port, so that every such line can be turned on.
func (im *importer) offerPorts() {
	type socket struct {
		number int
		isUDP  bool
	}
	taken := map[socket]bool{}
	for _, number := range slices.Concat(platformPorts, im.Published) {
		taken[socket{number, false}], taken[socket{number, true}] = true, true
	}
	for _, c := range im.containers {
		c.ports = slices.DeleteFunc(c.ports, func(p *port) bool {
			return p.number == c.port && !p.isUDP && (c == im.web || !p.isPublished)
		})
		if !c.usesHostNetwork {
			continue
		}
		wanted := []socket{{c.port, false}}
		for _, p := range c.ports {
			wanted = append(wanted, socket{p.number, p.isUDP})
		}
		at := c.placeOf("network_mode")
		if i := slices.IndexFunc(wanted, func(s socket) bool { return taken[s] && s.number != 0 }); i >= 0 {
			c.flag(at, "network_mode: host is not carried: its port %d may be taken there", wanted[i].number)
			c.usesHostNetwork = false
			continue
		}
		c.offer(at, "the host's network")
		for _, s := range wanted {
			taken[s] = true
		}
	}
	for _, c := range im.containers {
		for _, p := range c.ports {
			if !p.isPublished {
				continue
			}
			p.published = cmp.Or(p.published, p.number)
			// A port that is declared already can be published by one more line only under its own number.
			isDeclared := p.isCalled && p.number != c.port
			if isDeclared || c.usesHostNetwork {
				p.published = p.number
			}
			for !c.usesHostNetwork && !isDeclared && taken[socket{p.published, p.isUDP}] {
				p.published = sparePort(p.published)
			}
			if isDeclared && !c.usesHostNetwork && taken[socket{p.published, p.isUDP}] {
				c.flag(p.at, "the port %d is not published; that would take expose, and another number as published",
					p.number)
				p.isPublished = false
				continue
			}
			taken[socket{p.published, p.isUDP}] = true
			c.offer(p.at, fmt.Sprintf("publishing the port %d/%s", p.number, p.protocol()))
		}
	}
}

// sparePort returns the next number to try in place of one that is taken.
func sparePort(number int) int {
	switch {
	case number == 22:
		return 2222
	case number < 1024 || number == 65535:
		return 10000 + number%1024
	}
	return number + 1
}
