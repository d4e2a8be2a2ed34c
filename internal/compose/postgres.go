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
}

func (im *importer) replacePostgres() {
	var servers []*container
	for _, c := range im.others(im.web) {
		if c.program.family == postgresServer && !c.isOneShot && !c.runsClient() {
			servers = append(servers, c)
		}
	}
	for _, server := range servers {
		s := &swap{importer: im, server: server, edits: map[*string]string{}, added: map[*container][]*variable{}}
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
		im.flagUnknownClients(server)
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
	for _, l := range server.layers {
		for _, item := range l.get("volumes").items() {
			// This also sees the mounts that were not carried.
			mounted, _ := parseMount(item)
			isData := ownData.MatchString(mounted.Target) && !looksLikeFile(mounted.Target) ||
				clockFile.MatchString(mounted.Target) || strings.HasPrefix(server.setting("PGDATA"), mounted.Target)
			if !isData && !strings.HasPrefix(mounted.Target, "/dev/shm") {
				return errors.New("it mounts " + shortened(mounted.Target))
			}
		}
	}
	if len(server.config.Configs) > 0 {
		return errors.New("it has configs")
	}
	for _, c := range s.others(server) {
		for _, m := range c.mounts {
			if !m.isOff && slices.ContainsFunc(server.mounts, func(own *mount) bool { return own.volume == m.volume }) {
				return fmt.Errorf("%s mounts its volume", shortened(c.name))
			}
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
	name, hosts := shortened(c.name), s.hostsFor(c)
	var hostKeys []string
	isClient, needed := false, map[part]bool{}
	for _, t := range c.texts() {
		var edits []edit
		for _, m := range hosts.mentions(t) {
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
			if lacking != nil && t.variable != nil {
				hostKeys = append(hostKeys, t.key())
			}
		}
		if edits != nil {
			s.edits[t.value] = edited(*t.value, edits)
		}
	}
	found, err := s.planKeys(c, hostKeys)
	switch {
	case err != nil:
		return false, err
	case isClient && privilegedCommand.MatchString(c.commandLine()):
		return false, fmt.Errorf("the command of %s needs the superuser", name)
	case !isClient && found[passwordPart] && !c.program.isBackend():
		return false, fmt.Errorf("no variable says how %s finds it", name)
	}
	for _, p := range partsBut(nil) {
		if needed[p] && !found[p] {
			return false, fmt.Errorf("no variable gives %s the database's %s", name, p)
		}
	}
	return isClient, nil
}

var (
	postgresScheme = regexp.MustCompile(`^(jdbc:|r2dbc:(pool:)?)?(postgres|postgresql|pgsql|psql|pg|ecto)(\+\w+)?$`)
	urlAfter       = regexp.MustCompile(`^(?::([^/?\s"';]*))?(?:/([^?\s"';&]*))?(\?[^\s"']*)?`)
	// connectionPair is in a query, or in a string such as "host=db user=app" or "Host=db;Username=app".
	connectionPair = regexp.MustCompile(
		`(?i)(?:^|[\s;?&:])(host|server|port|dbname|database|user|username|user id|uid|password|pwd)=([^\s;&]*)`)
	pairParts = map[string]part{
		"host": hostPart, "server": hostPart, "port": portPart, "dbname": namePart, "database": namePart,
		"user": userPart, "username": userPart, "user id": userPart, "uid": userPart,
		"password": passwordPart, "pwd": passwordPart,
	}
)

// partsBut lists those of a login that are not given.
func partsBut(given map[part]bool) (lacking []part) {
	for _, p := range []part{namePart, userPart, passwordPart} {
		if !given[p] {
			lacking = append(lacking, p)
		}
	}
	return lacking
}

// planMention returns the edit for one use of the server's name, and the parts that it leaves to other variables.
func (s *swap) planMention(t text, m mention) (_ edit, lacking []part, ok bool) {
	value, address := *t.value, s.ref(hostPart)+":"+s.ref(portPart)
	whole := span{0, len(value)}
	switch {
	case postgresScheme.MatchString(m.scheme):
		return s.planURL(value, m)
	case m.port == 5432:
		// A command only waits for the port, and needs no login.
		if t.variable != nil {
			lacking = partsBut(nil)
		}
		return edit{span{m.start, m.end + len(":5432")}, address}, lacking, true
	case t.variable == nil || m.port != 0:
		return edit{}, nil, false
	case m.span == whole:
		return edit{whole, s.ref(hostPart)}, partsBut(nil), true
	case m.start == 0 && isOneMark(strings.TrimPrefix(value[m.end:], ":")):
		return edit{whole, address}, partsBut(nil), true
	}
	replaced, found, ok := s.planPairs(value)
	return edit{whole, replaced}, partsBut(found), ok && found[hostPart]
}

func (s *swap) planURL(value string, m mention) (_ edit, lacking []part, ok bool) {
	before := urlBefore.FindStringSubmatch(value[max(0, m.start-maxContext):m.start])
	after := urlAfter.FindStringSubmatch(value[m.end:])
	scheme, user, password, port, name := before[1], before[2], before[3], after[1], after[2]
	query, inQuery, ok := s.planPairs(after[3])
	if !ok || !s.matches(portPart, port) || !s.matches(namePart, cmp.Or(name, user, s.values[namePart])) {
		return edit{}, nil, false
	}
	whole := span{m.start - len(before[0]), m.end + len(after[0])}
	rest := s.ref(hostPart) + ":" + s.ref(portPart) + "/" + s.ref(namePart) + query
	if user == "" {
		inQuery[namePart] = true
		return edit{whole, scheme + "://" + rest}, partsBut(inQuery), true
	}
	if !s.matches(userPart, user) || password != "" && !s.matches(passwordPart, password) {
		return edit{}, nil, false
	}
	// Some apps know only the scheme that they were given.
	isUsual := scheme == "postgresql" && query == "" ||
		hasWord("postgres postgresql", scheme) && query == "?sslmode=disable"
	if isUsual {
		return edit{whole, s.ref("url")}, nil, true
	}
	return edit{whole, scheme + "://" + s.ref(userPart) + ":" + s.ref(passwordPart) + "@" + rest}, nil, true
}

func (s *swap) planPairs(value string) (replaced string, found map[part]bool, ok bool) {
	found = map[part]bool{}
	var edits []edit
	for _, at := range connectionPair.FindAllStringSubmatchIndex(value, -1) {
		p := pairParts[strings.ToLower(value[at[2]:at[3]])]
		if found[p] || p != hostPart && !s.matches(p, value[at[4]:at[5]]) {
			return "", nil, false
		}
		found[p], edits = true, append(edits, edit{span{at[4], at[5]}, s.ref(p)})
	}
	return edited(value, edits), found, true
}

var (
	partEndings = regexp.MustCompile(`^(.*?)_*(?:(PASSWORD|PASSWD|PASS|PWD|PW)|(USER_?NAME|USER|LOGIN)|(PORT)|` +
		`(DATABASE_?NAME|DB_?NAME|NAME|DATABASE|DB))(?:_+FILE)?$`)
	aboutDatabase = regexp.MustCompile(`(^|_)(DB|PG|SQL|PSQL|PGSQL|JDBC)(_|$|HOST|PORT|NAME|USER|PASS|DATABASE)|` +
		`DATABASE|POSTGRES|DATASOURCE`)
	aboutOtherStore = regexp.MustCompile(`REDIS|VALKEY|MONGO|MYSQL|MARIA|INFLUX|CLICKHOUSE|ELASTIC|SMTP|MAIL|LDAP`)
)

// partOf returns what a variable's name says that it holds, and what comes before that in the name.
func partOf(key string) (p part, prefix string) {
	match := partEndings.FindStringSubmatch(strings.Join(wordsOf(key), "_"))
	if match == nil {
		return "", ""
	}
	i := slices.IndexFunc(match[2:], func(ending string) bool { return ending != "" })
	return []part{passwordPart, userPart, portPart, namePart}[i], match[1]
}

// defaultedKeys has apps whose compose files leave variables to their defaults, by the variable for the host.
var defaultedKeys = map[string]map[part]string{
	"PAPERLESS_DBHOST": {
		portPart: "PAPERLESS_DBPORT", namePart: "PAPERLESS_DBNAME", userPart: "PAPERLESS_DBUSER",
		passwordPart: "PAPERLESS_DBPASS",
	},
}

// planKeys replaces the variables whose names say that they hold a part, and that do hold the server's.
func (s *swap) planKeys(c *container, hostKeys []string) (found map[part]bool, err error) {
	found = map[part]bool{}
	var prefixes []string
	for _, key := range hostKeys {
		prefix := hostKey.ReplaceAllString(strings.Join(wordsOf(key), "_"), "")
		prefixes = append(prefixes, strings.TrimRight(prefix, "_"))
	}
	for _, v := range c.env {
		p, prefix := partOf(v.key)
		key, value := strings.Join(wordsOf(v.key), "_"), c.valueOf(v)
		// PORT and USER alone are the app's own.
		isSibling := slices.Contains(prefixes, prefix) && prefix != ""
		isAboutDatabase := isSibling || aboutDatabase.MatchString(key) && !aboutOtherStore.MatchString(key)
		switch {
		case p == "" || !isAboutDatabase:
		case s.matches(p, *value) && (p != portPart || isSibling || *value == "5432"):
			found[p], s.edits[value] = true, s.ref(p)
		case isSibling && !v.isInherited:
			return nil, fmt.Errorf("%s of %s is not the server's own %s", v.key, shortened(c.name), p)
		}
	}
	for _, key := range hostKeys {
		for _, p := range []part{portPart, namePart, userPart, passwordPart} {
			if defaulted := defaultedKeys[key][p]; defaulted != "" && c.variable(defaulted) == nil {
				found[p] = true
				s.added[c] = append(s.added[c], &variable{key: defaulted, value: s.ref(p), at: c.variable(key).at})
			}
		}
	}
	return found, nil
}

func (s *swap) apply() {
	for value, replacement := range s.edits {
		*value = replacement
	}
	for c, variables := range s.added {
		i := slices.IndexFunc(c.env, func(v *variable) bool { return v.at == variables[0].at })
		c.env = slices.Insert(c.env, i+1, variables...)
	}
	// Whatever else uses the password's own variable gets the new password too.
	password := s.values[passwordPart]
	if m := s.marks.only(password); m != nil && password != s.values[userPart] && password != s.values[namePart] {
		m.reference = "database.password"
	}
	s.formerPasswords = append(s.formerPasswords, s.marks.revealed(password))
	s.hasDatabase = true
	s.drop(s.server)
	s.inform(s.server.at, "the service %s is now database: true, on the shared PostgreSQL", shortened(s.server.name))
	for _, p := range s.server.ports {
		if p.isPublished {
			s.remark(p.at, "the database's port is not published; croft exec postgres psql opens it")
		}
	}
}

// flagUnknownClients is for an app whose image has the password as a default.
func (im *importer) flagUnknownClients(server *container) {
	password := im.marks.revealed(server.account("POSTGRES_PASSWORD"))
	if password == "" || hasMark(password) || server.variable("POSTGRES_HOST_AUTH_METHOD") != nil {
		return
	}
	for _, c := range im.others(server) {
		for _, t := range c.texts() {
			for _, found := range im.passwordsIn(c, t) {
				if im.marks.revealed(found.value) == password {
					return
				}
			}
			if slices.ContainsFunc(im.marks.in(*t.value), func(m *mark) bool { return m.value == password }) {
				return
			}
		}
	}
	server.flag(server.at, "no other container is given its password, which is no longer the compose file's; "+
		"give the app the same reference as here")
}
