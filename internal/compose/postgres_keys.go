package compose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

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

// A hostVariable says where a database is. The variables for its login have names like its own.
type hostVariable struct {
	*variable
	// isServer is set if that is the server which is being replaced, and lacksLogin if it leaves some to others.
	isServer, lacksLogin bool
}

var hostEnding = regexp.MustCompile(`_*(` + hostKey.String() + `|` + particularHost + `|DSN|CONNECTION_?STRING)$`)

// prefix returns DB for DB_HOST, DB_HOST_1 and DB_URL.
func (h hostVariable) prefix() string { return hostEnding.ReplaceAllString(inCapitals(h.key), "") }

func inCapitals(key string) string { return strings.Join(wordsOf(key), "_") }

// isSibling reports whether a key differs from the host's only in its ending, as DB_USER does from DB_HOST.
func (h hostVariable) isSibling(key string) bool {
	own := h.prefix()
	// PORT and USER alone are the app's own, and so is APP_NAME beside a whole URL in APP_DSN.
	if own == "" || !h.lacksLogin && !aboutDatabase.MatchString(own) {
		return false
	}
	_, prefix := partOf(key)
	return prefix == own || strings.TrimSuffix(inCapitals(key), "_FILE") == own+"_NAME" || key == own+"NAME"
}

// withOtherHosts adds the variables that give the address of another database.
func (s *swap) withOtherHosts(c *container, hosts []hostVariable) []hostVariable {
	for _, v := range c.env {
		key := inCapitals(v.key)
		isAddress := isHostKey(key) || lastWord(key) == "DSN" || strings.Contains(v.value, "://")
		if isAddress && aboutDatabase.MatchString(key) && !s.isBlank(v.value) && !s.isReplaced[v] {
			hosts = append(hosts, hostVariable{variable: v})
		}
	}
	return hosts
}

func (s *swap) isBlank(value string) bool {
	m := s.marks.only(value)
	return value == "" || m != nil && m.kind == unsetVariable
}

// qualifier returns the words of a prefix that tell one database from another: LEGACY for SHOP_LEGACY_DB.
func (s *swap) qualifier(prefix string) string {
	const general = "DB DATABASE DATASOURCE PG PSQL PGSQL SQL JDBC POSTGRES POSTGRESQL POSTGRESDB URL CONNECTION"
	own := s.ownWords()
	return strings.Join(slices.DeleteFunc(wordsOf(prefix), func(word string) bool {
		return hasWord(general, word) || slices.Contains(own, word)
	}), "_")
}

// A subject is what a variable is about, to judge by its name.
type subject int

const (
	somethingElse subject = iota
	theServer
	someDatabase
)

var aboutPostgres = regexp.MustCompile(`POSTGRES|(^|_)PG`)

// subjectOf goes by the hosts whose names are most like a key.
func (s *swap) subjectOf(c *container, key string, hosts []hostVariable) subject {
	key = inCapitals(key)
	isAboutDatabase := aboutDatabase.MatchString(key) && !aboutOtherStore.MatchString(key)
	isOwnSetup := c.program.family == postgresServer && !c.runsClient() && strings.HasPrefix(key, "POSTGRES_")
	if isOwnSetup {
		return somethingElse
	}
	p, prefix := partOf(key)
	if p == "" {
		prefix = strings.TrimSuffix(key, lastWord(key))
	}
	qualifier := s.qualifier(prefix)
	for _, isAlike := range []func(hostVariable) bool{
		func(h hostVariable) bool { return h.isSibling(key) },
		func(h hostVariable) bool { return isAboutDatabase && s.qualifier(h.prefix()) == qualifier },
	} {
		ofServer := slices.ContainsFunc(hosts, func(h hostVariable) bool { return h.isServer && isAlike(h) })
		ofOther := slices.ContainsFunc(hosts, func(h hostVariable) bool { return !h.isServer && isAlike(h) })
		switch {
		case ofServer && ofOther:
			return someDatabase
		case ofServer:
			return theServer
		case ofOther:
			return somethingElse
		}
	}
	switch {
	case !isAboutDatabase:
		return somethingElse
	case qualifier == "" && aboutPostgres.MatchString(key):
		return theServer
	}
	return someDatabase
}

// planKeys replaces the variables of a client whose names say that they hold a part of the server's login.
func (s *swap) planKeys(c *container, hosts []hostVariable) (found map[part]bool, err error) {
	found = map[part]bool{}
	for _, v := range c.env {
		p, _ := partOf(v.key)
		if p == "" || s.isReplaced[v] || s.subjectOf(c, v.key, hosts) != theServer {
			continue
		}
		value := c.valueOf(v)
		isSibling := slices.ContainsFunc(hosts, func(h hostVariable) bool { return h.lacksLogin && h.isSibling(v.key) })
		switch {
		case s.matches(p, *value) && (p != portPart || isSibling || *value == "5432"):
			found[p], s.edits[value], s.isReplaced[v] = true, s.ref(p), true
		case isSibling && !v.isInherited:
			return nil, fmt.Errorf("%s of %s is not the server's own %s", v.key, shortened(c.name), p)
		}
	}
	for _, h := range hosts {
		for _, p := range []part{portPart, namePart, userPart, passwordPart} {
			if defaulted := defaultedKeys[h.key][p]; h.isServer && defaulted != "" && c.variable(defaulted) == nil {
				found[p] = true
				s.added[c] = append(s.added[c], &variable{key: defaulted, value: s.ref(p), at: h.at})
			}
		}
	}
	return found, nil
}
