package compose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/imagename"
)

var (
	// storeKey matches the variables with which the images of stores are set up.
	storeKey = regexp.MustCompile(`^(POSTGRES|MYSQL|MARIADB|MONGO|REDIS|VALKEY|KEYDB|RABBITMQ|MEILI|MINIO|ELASTIC|` +
		`OPENSEARCH|CLICKHOUSE|(DOCKER_)?INFLUXDB|COUCHDB|TYPESENSE|QDRANT)`)
	accountKey = regexp.MustCompile(`_(USER|USERNAME|DB|DATABASE)$`)
)

// nameStoreAccounts names a store's user and database after the app, where a variable with no value names them.
func (im *importer) nameStoreAccounts() {
	chosen := map[string]string{}
	name := strings.ReplaceAll(label(im.name, 16), "-", "_")
	for _, c := range im.containers {
		for _, v := range c.env {
			m := im.marks.only(v.value)
			isAccount := c.program.isBackend() && storeKey.MatchString(v.key) && accountKey.MatchString(v.key)
			if isAccount && m != nil && m.kind == unsetVariable {
				chosen[m.name] = name
			} else if isAccount && m == nil {
				// The store may have a default for ${POSTGRES_DB} that the app's URL lacks.
				chosen[v.key] = v.value
			}
		}
	}
	for _, c := range im.containers {
		for _, t := range c.texts() {
			*t.value = im.marks.replace(*t.value, func(m *mark, own string) string {
				return cmp.Or(when(m.kind == unsetVariable, chosen[m.name]), own)
			})
		}
	}
}

// fillBlankPasswords is for a file that gives a database's password no value, nor the app's, for the user to fill in.
func (im *importer) fillBlankPasswords() {
	for _, server := range im.containers {
		allowsEmpty := slices.ContainsFunc(server.env, func(v *variable) bool {
			return strings.Contains(v.key, "ALLOW_EMPTY") || v.value == "trust"
		})
		if family := server.program.family; allowsEmpty || family != postgresServer && family != mysqlServer {
			continue
		}
		var root, user string
		for _, v := range server.env {
			isPassword := storeKey.MatchString(v.key) && lastWord(v.key) == "PASSWORD"
			if !isPassword || !im.isBlank(v.value) || strings.Contains(v.key, "RANDOM") {
				continue
			}
			if v.value = cmp.Or(v.value, im.marks.unset(v.key, v.at)); strings.Contains(v.key, "ROOT") {
				root = v.value
			} else {
				user = v.value
			}
		}
		for _, c := range im.others(server) {
			if !c.program.isBackend() && im.names(c, server) {
				im.fillClientPasswords(c, server, user, root)
			}
		}
	}
}

// isBlank reports whether a value is empty, or a variable that has none.
func (im *importer) isBlank(value string) bool {
	m := im.marks.only(value)
	return value == "" || m != nil && m.kind == unsetVariable
}

// fillClientPasswords gives a client the password of the user that it logs in as.
func (im *importer) fillClientPasswords(c, server *container, user, root string) {
	for _, v := range c.env {
		p, prefix := partOf(v.key)
		isForDatabase := aboutDatabase.MatchString(v.key) && !strings.Contains(v.key, "REDIS") ||
			hasWord("MYSQL MARIADB", wordsOf(v.key)...)
		if p != passwordPart || !isForDatabase || !im.isBlank(v.value) || im.isStoresOwn(v.value) {
			continue
		}
		if named := im.hostsBeside(use{text{value: &v.value, variable: v}, c}); named != nil && named[0] != server {
			continue
		}
		isRoot := strings.Contains(v.key, "ROOT") || slices.ContainsFunc(c.env, func(other *variable) bool {
			p, otherPrefix := partOf(other.key)
			return p == userPart && otherPrefix == prefix && other.value == "root"
		})
		if isRoot && server.program.family == mysqlServer {
			v.value = cmp.Or(root, v.value)
		} else {
			v.value = cmp.Or(user, when(server.variable("MYSQL_USER", "MARIADB_USER") == nil, root), v.value)
		}
	}
}

// isStoresOwn reports whether a value is a variable that one of the stores has too.
func (im *importer) isStoresOwn(value string) bool {
	return value != "" && slices.ContainsFunc(im.containers, func(c *container) bool {
		return c.program.isBackend() && slices.ContainsFunc(c.texts(), func(t text) bool {
			return strings.Contains(*t.value, value)
		})
	})
}

var dataFolders = map[family]*regexp.Regexp{
	postgresServer: regexp.MustCompile(`^/(var/lib/postgresql|home/postgres/pgdata|bitnami/postgresql)(/|$)`),
	mysqlServer:    regexp.MustCompile(`^/(var/lib/mysql|bitnami/(mariadb|mysql)|config)(/|$)`),
	mongoServer:    regexp.MustCompile(`^/(data|bitnami/mongodb)(/|$)`),
}

// addDumps gives each database a consistent backup, in place of a copy of its files. Redis replaces its file whole, and
// needs none.
func (im *importer) addDumps() {
	for _, c := range im.containers {
		if c.isOneShot || c.runsClient() || dataFolders[c.program.family] == nil {
			continue
		}
		switch c.program.family {
		case postgresServer:
			im.dumpPostgres(c)
		case mysqlServer:
			c.dumpMySQL(im.makesDatabases(c))
		default:
			c.dumpMongo()
		}
		if c.dump == nil {
			c.flag(c.at,
				"no login for %s is known, so it has no consistent backup; give it backup.dump and backup.load",
				shortened(c.name))
			continue
		}
		for _, m := range c.mounts {
			isData := dataFolders[c.program.family].MatchString(m.path) ||
				strings.HasPrefix(c.setting("PGDATA"), m.path)
			m.isDumped = m.isDumped || isData && !m.isScratch && !m.isOff
		}
	}
}

// fromEnv returns a shell's expression for the first of some variables that a container has, or "". A dump's command
// reads them itself, so that it holds no password and follows an edit.
func (c *container) fromEnv(keys ...string) string {
	for _, key := range keys {
		if v := c.variable(key); v != nil && v.value != "" {
			return `"$` + key + `"`
		}
		if c.variable(key+"_FILE") != nil {
			return `"$(cat "$` + key + `_FILE")"`
		}
	}
	return ""
}

func shell(format string, args ...any) []string {
	return []string{"sh", "-c", fmt.Sprintf(format, args...)}
}

var newDatabase = regexp.MustCompile(`(?i)createdb|create\s+database|db:(create|prepare)|MULTIPLE_DATABASES`)

// makesDatabases reports whether a server may have more than the one that it is set up with.
func (im *importer) makesDatabases(server *container) bool {
	return slices.ContainsFunc(im.containers, func(c *container) bool {
		return (c == server || !c.program.isBackend()) && slices.ContainsFunc(c.texts(), func(t text) bool {
			return newDatabase.MatchString(t.key() + *t.value)
		})
	})
}

func (im *importer) dumpPostgres(c *container) {
	user := cmp.Or(c.fromEnv("POSTGRES_USER", "POSTGRESQL_USERNAME"), "postgres")
	database := c.fromEnv("POSTGRES_DB", "POSTGRESQL_DATABASE")
	login := ""
	// Only the stock image and those built on it trust their own socket.
	if password := c.fromEnv("POSTGRES_PASSWORD", "POSTGRESQL_PASSWORD"); password != "" &&
		!stockPostgres.MatchString(fullName(c.image).Repository) {
		login = "PGPASSWORD=" + password + " "
	}
	if database == "" && user == "postgres" || im.makesDatabases(c) {
		// The script of pg_dumpall always fails to drop the user that runs it, so it cannot stop at an error.
		c.dump = shell("%spg_dumpall -U %s --clean --if-exists", login, user)
		c.load = shell("%spsql -q -U %s postgres", login, user)
		return
	}
	c.dump = shell("%spg_dump -U %s --clean --if-exists %s", login, user, cmp.Or(database, user))
	c.load = shell("%spsql -q -U %s -v ON_ERROR_STOP=1 --single-transaction %s", login, user, cmp.Or(database, user))
}

// oldMariaDB matches the versions whose tools have only MySQL's names.
var oldMariaDB = regexp.MustCompile(`^(5|10\.[0-4])($|\D)`)

func (c *container) dumpMySQL(hasSeveral bool) {
	dump, client := "mysqldump", "mysql"
	if image := imagename.Split(c.image); image.Base() == "mariadb" && !oldMariaDB.MatchString(image.Tag) {
		dump, client = "mariadb-dump", "mariadb"
	}
	database := c.fromEnv("MARIADB_DATABASE", "MYSQL_DATABASE")
	user, password := c.fromEnv("MARIADB_USER", "MYSQL_USER"), c.fromEnv("MARIADB_PASSWORD", "MYSQL_PASSWORD")
	root := c.fromEnv("MARIADB_ROOT_PASSWORD", "MYSQL_ROOT_PASSWORD")
	isRootRandom := c.fromEnv("MARIADB_RANDOM_ROOT_PASSWORD", "MYSQL_RANDOM_ROOT_PASSWORD") != ""
	switch {
	case root != "" && !isRootRandom:
		user, password, database = "root", root, when(!hasSeveral, database)
	case user != "" && password != "" && database != "":
	case c.fromEnv("MARIADB_ALLOW_EMPTY_ROOT_PASSWORD", "MYSQL_ALLOW_EMPTY_PASSWORD") != "":
		user, password = "root", ""
	default:
		return
	}
	c.dump = shell("MYSQL_PWD=%s %s -u %s --single-transaction --routines --no-tablespaces %s",
		password, dump, user, cmp.Or(database, "--all-databases"))
	c.load = shell("%s", strings.TrimSpace(fmt.Sprintf("MYSQL_PWD=%s %s -u %s %s", password, client, user, database)))
}

func (c *container) dumpMongo() {
	login := ""
	user, password := c.fromEnv("MONGO_INITDB_ROOT_USERNAME"), c.fromEnv("MONGO_INITDB_ROOT_PASSWORD")
	if user != "" && password != "" {
		login = fmt.Sprintf(" -u %s -p %s --authenticationDatabase admin", user, password)
	} else if strings.Contains(c.commandLine(), "--auth") || c.fromEnv("MONGODB_ROOT_PASSWORD") != "" {
		return
	}
	c.dump, c.load = shell("mongodump --quiet --archive%s", login), shell("mongorestore --archive --drop%s", login)
}
