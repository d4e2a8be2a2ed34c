package compose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/imagename"
)

// A family groups the programs that are treated alike.
type family int

const (
	unknownProgram family = iota
	postgresServer
	mysqlServer
	mongoServer
	redisServer
	// backend is any other program that serves an app, and not people.
	backend
	// proxy is configured by a file, and dockerProxy by what it finds through Docker's socket.
	proxy
	dockerProxy
)

// A program is what is known of an image.
type program struct {
	family family
	// ports lists those that it listens on, the main one first. Compose files rarely declare them.
	ports []int
	// memory is set if a cluster's usual limit is too little.
	memory string
}

func (p program) isProxy() bool { return p.family == proxy || p.family == dockerProxy }

// isBackend reports whether it serves other programs.
func (p program) isBackend() bool { return p.family != unknownProgram && !p.isProxy() }

// knownPrograms goes by the last segment of an image's name, whole: supertokens-postgresql is an app.
var knownPrograms = []struct {
	names string
	program
}{
	{
		"postgres postgresql postgis pgvector pgvecto-rs vchord-postgres pgautoupgrade timescaledb timescaledb-ha",
		program{postgresServer, []int{5432}, ""},
	},
	{"mariadb mysql mysql-server percona percona-server", program{mysqlServer, []int{3306}, "1Gi"}},
	{"mongo mongodb mongodb-community-server percona-server-mongodb", program{mongoServer, []int{27017}, "1Gi"}},
	{"redis redis-stack-server valkey keydb dragonfly redict", program{redisServer, []int{6379}, ""}},
	{"memcached", program{backend, []int{11211}, ""}},
	{"elasticsearch opensearch", program{backend, []int{9200}, "2Gi"}},
	{"clickhouse clickhouse-server", program{backend, []int{8123, 9000}, "2Gi"}},
	{"solr", program{backend, []int{8983}, "1Gi"}},
	{"meilisearch", program{backend, []int{7700}, ""}},
	{"typesense", program{backend, []int{8108}, ""}},
	{"qdrant", program{backend, []int{6333, 6334}, ""}},
	{"rabbitmq", program{backend, []int{5672}, ""}},
	{"nats", program{backend, []int{4222}, ""}},
	{"eclipse-mosquitto", program{backend, []int{1883}, ""}},
	{"influxdb", program{backend, []int{8086}, ""}},
	{"couchdb", program{backend, []int{5984}, ""}},
	{"minio", program{backend, []int{9000}, ""}},
	{"tika", program{backend, []int{9998}, "1Gi"}},
	{"gotenberg", program{backend, []int{3000}, "1Gi"}},
	{"guacd", program{backend, []int{4822}, ""}},
	{"smtp", program{backend, []int{25}, ""}},
	{"nginx caddy httpd haproxy openresty", program{proxy, []int{80}, ""}},
	{"nginx-unprivileged", program{proxy, []int{8080}, ""}},
	{"traefik nginx-proxy caddy-docker-proxy", program{dockerProxy, []int{80}, ""}},
}

func programOf(image string) program {
	base := imagename.Split(image).Base()
	for _, known := range knownPrograms {
		if hasWord(known.names, base) {
			return known.program
		}
	}
	return program{}
}

// hasWord reports whether a list with spaces between its words has any of some.
func hasWord(list string, words ...string) bool {
	for listed := range strings.FieldsSeq(list) {
		if slices.Contains(words, listed) {
			return true
		}
	}
	return false
}

var (
	camelHump = regexp.MustCompile(`([a-z])([A-Z])`)
	wordRun   = regexp.MustCompile(`[A-Z0-9]+`)
)

// wordsOf takes a name such as DB_HOST, db.host or dbHost apart, in capitals.
func wordsOf(name string) []string {
	if name != strings.ToUpper(name) {
		name = strings.ToUpper(camelHump.ReplaceAllString(name, "${1}_$2"))
	}
	return wordRun.FindAllString(name, -1)
}

func lastWord(name string) string {
	if words := wordsOf(name); len(words) > 0 {
		return words[len(words)-1]
	}
	return ""
}

func isNameRune(r rune) bool {
	return r == '_' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
}

// standsAlone reports whether a part of a text is not the middle of a longer word.
func standsAlone(text string, start, end int) bool {
	return (start == 0 || !isNameRune(rune(text[start-1]))) && (end == len(text) || !isNameRune(rune(text[end])))
}
