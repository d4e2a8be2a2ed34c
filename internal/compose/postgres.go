package compose

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A part is one of the things that a client has to know of its database. It is also the reference's last word.
type part string

const (
	hostPart     part = "host"
	portPart     part = "port"
	namePart     part = "name"
	userPart     part = "user"
	passwordPart part = "password"
)

// A swap is the replacement of a PostgreSQL service by the shared server. Its edits are made only if all are certain.
type swap struct {
	*importer
	server *container
	// values holds what the service was set up with.
	values map[part]string
	edits  map[*string]string
	added  map[*container][]*variable
	// isReplaced holds the variables that the edits are for.
	isReplaced map[*variable]bool
}

func (im *importer) replacePostgres() {
	var servers []*container
	for _, c := range im.others(im.web) {
		if c.program.family == postgresServer && !c.isOneShot && !c.runsClient() {
			servers = append(servers, c)
		}
	}
	for _, server := range servers {
		s := &swap{
			importer: im, server: server,
			edits: map[*string]string{}, added: map[*container][]*variable{}, isReplaced: map[*variable]bool{},
		}
		obstacle := s.plan()
		if im.hasDatabase {
			obstacle = errors.New("an app has one database on the shared server")
		}
		if obstacle == nil {
			s.apply()
			continue
		}
		note := Note{Place: server.at, Message: fmt.Sprintf("%s stays a service, and is not database: true, since %v",
			shortened(server.name), obstacle)}
		server.remarks = append(server.remarks, note)
	}
}

var clientCommand = regexp.MustCompile(`\b(psql|pg_dump|pg_dumpall|mysqldump|mariadb-dump|mongodump|mongosh)\b`)

// runsClient reports whether a database's image is there only for its tools.
func (c *container) runsClient() bool {
	return clientCommand.MatchString(c.commandLine()) && len(c.ports) == 0
}

// valueOf returns a variable's value, or the content of the file that it names if its key ends in _FILE.
func (c *container) valueOf(v *variable) *string {
	if f := c.fileAt(v.value); f != nil && strings.HasSuffix(strings.ToUpper(v.key), "FILE") {
		return &f.content
	}
	return &v.value
}

// account returns a setting of a database's image, which may be in a file.
func (c *container) account(keys ...string) string {
	for _, key := range keys {
		if v := c.variable(key, key+"_FILE"); v != nil && *c.valueOf(v) != "" {
			return *c.valueOf(v)
		}
	}
	return ""
}

func (s *swap) plan() error {
	user := cmp.Or(s.server.account("POSTGRES_USER"), "postgres")
	s.values = map[part]string{
		portPart: "5432", userPart: user, passwordPart: s.server.account("POSTGRES_PASSWORD"),
		namePart: cmp.Or(s.server.account("POSTGRES_DB"), user),
	}
	if err := s.checkServer(); err != nil {
		return err
	}
	var clients, rest []*container
	for _, c := range s.others(s.server) {
		isClient, err := s.planClient(c)
		switch {
		case err != nil:
			return err
		case isClient:
			clients = append(clients, c)
		case !c.program.isBackend() && !c.program.isProxy():
			rest = append(rest, c)
		}
	}
	if len(clients) == 0 {
		return errors.New("no variable says how the app finds it")
	}
	for _, c := range rest {
		_, depends := c.config.DependsOn[s.server.name]
		// Such a one reads what the app has written to a volume, as Nextcloud's cron does.
		hasClientsImage := slices.ContainsFunc(clients, func(client *container) bool { return client.image == c.image })
		if depends && (!hasClientsImage || c.lacksEnvFile) {
			return fmt.Errorf("no variable says how %s finds it", shortened(c.name))
		}
	}
	return nil
}

var (
	stockPostgres = regexp.MustCompile(`(^|/)library/postgres$`)
	serverSetting = regexp.MustCompile(
		`^(POSTGRES_(INITDB_\w+|\w*(MULTIPLE|NON_ROOT|EXTENSION)\w*)|PGPORT|LC_\w+|LANG)$`)
	ownData = regexp.MustCompile(`^/(var/lib/postgresql|etc/(localtime|timezone))(/|$)`)
)

func (s *swap) checkServer() error {
	server := s.server
	switch {
	case !stockPostgres.MatchString(fullName(server.image).Repository) || server.last("build") != nil:
		return errors.New("its image is not the stock one, and may have extensions")
	case server.commandLine() != "" && server.commandLine() != "postgres":
		return errors.New("it has a command of its own")
	case server.hasHooks():
		return errors.New("it has a hook that runs a command")
	case server.lacksEnvFile:
		return errors.New("its env file is missing")
	case s.same(s.values[userPart], "postgres") || s.same(s.values[namePart], "postgres"):
		return errors.New("the app uses the superuser postgres or its database")
	}
	for _, v := range server.env {
		if serverSetting.MatchString(v.key) {
			return errors.New("it sets " + v.key)
		}
	}
	for _, e := range server.writtenMounts() {
		isData := ownData.MatchString(e.Target) && !looksLikeFile(e.Target) ||
			clockFile.MatchString(e.Target) || strings.HasPrefix(server.setting("PGDATA"), e.Target)
		if !isData && !strings.HasPrefix(e.Target, "/dev/shm") {
			return errors.New("it mounts " + shortened(e.Target))
		}
	}
	if len(server.config.Configs) > 0 {
		return errors.New("it has configs")
	}
	for _, c := range s.others(server) {
		if sharesVolume(c, server) {
			return fmt.Errorf("%s mounts its volume", shortened(c.name))
		}
	}
	return nil
}

func (s *swap) same(a, b string) bool { return s.marks.revealed(a) == s.marks.revealed(b) }

func (s *swap) ref(p part) string { return s.marks.ref("database." + string(p)) }

// matches reports whether a client's value is the server's. A port with no value is the usual one.
func (s *swap) matches(p part, value string) bool {
	decoded, err := url.PathUnescape(value)
	return s.same(value, s.values[p]) || err == nil && s.same(decoded, s.values[p]) ||
		p == portPart && (value == "" || isOneMark(value))
}

var privilegedCommand = regexp.MustCompile(
	`(?i)\b(createdb|createuser|create (database|extension|role|user)|pg_dumpall)\b`)

// planClient finds the edits for one container, and reports whether it connects to the server.
func (s *swap) planClient(c *container) (bool, error) {
	name, known := shortened(c.name), s.hostsFor(c)
	var hosts []hostVariable
	isClient, needed := false, map[part]bool{}
	for _, t := range c.texts() {
		var edits []edit
		for _, m := range known.mentions(t) {
			if m.target != s.server {
				continue
			}
			if t.file != nil {
				return false, fmt.Errorf("%s has its address in the file %s", name, t.file.path)
			}
			e, lacking, ok := s.planMention(t, m)
			if !ok {
				return false, fmt.Errorf("%s uses it in a way that is not understood, at %s", name, t.at)
			}
			isClient, edits = true, append(edits, e)
			for _, p := range lacking {
				needed[p] = true
			}
			if t.variable != nil {
				s.isReplaced[t.variable] = true
				hosts = append(hosts, hostVariable{variable: t.variable, isServer: true, lacksLogin: lacking != nil})
			}
		}
		if edits != nil {
			s.edits[t.value] = edited(*t.value, edits)
		}
	}
	if hosts = s.withOtherHosts(c, hosts); !isClient {
		return false, s.checkRemains(c, false, hosts)
	}
	found, err := s.planKeys(c, hosts)
	switch {
	case err != nil:
		return false, err
	case privilegedCommand.MatchString(c.commandLine()):
		return false, fmt.Errorf("the command of %s needs the superuser", name)
	}
	for _, p := range partsBut(nil) {
		if needed[p] && !found[p] {
			return false, fmt.Errorf("no variable gives %s the database's %s", name, p)
		}
	}
	return true, s.checkRemains(c, true, hosts)
}

func (s *swap) apply() {
	for value, replacement := range s.edits {
		*value = replacement
	}
	for c, variables := range s.added {
		i := slices.IndexFunc(c.env, func(v *variable) bool { return v.at == variables[0].at })
		c.env = slices.Insert(c.env, i+1, variables...)
	}
	// Whatever else has the same password keeps it, so it has to be known for one after the server has gone.
	if password := s.marks.revealed(s.values[passwordPart]); password != "" && !hasMark(password) {
		s.marks.add(markKey{kind: passwordLiteral, name: "POSTGRES_PASSWORD", value: password}, s.server.at)
	}
	s.hasDatabase = true
	s.dismiss(s.server)
	s.inform(s.server.at, "the service %s is now database: true, on the shared PostgreSQL", shortened(s.server.name))
	for _, m := range s.server.mounts {
		if folder := cmp.Or(m.host, m.folder); folder != "" && !clockFile.MatchString(m.path) {
			s.warn(m.at, "the data in %s is not carried; croft backup load brings a dump of it",
				shortened(cmp.Or(m.host, s.files.name(folder))))
		}
	}
	for _, p := range s.server.ports {
		if p.isPublished {
			s.remark(p.at, "the database's port is not published; croft exec postgres psql opens it")
		}
	}
}
