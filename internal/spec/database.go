package spec

import (
	"regexp"
	"strings"
)

// DefaultConnections is how many connections an app may have open to its database.
const DefaultConnections = 50

// Database is an app's database on the shared PostgreSQL.
type Database struct {
	Extensions  []string `yaml:"extensions" form:"extension" doc:"Extensions to create in it."`
	Locale      string   `yaml:"locale" form:"locale" doc:"How it sorts text, and what it takes for a letter. It is fixed when the database is made. Unset, C.UTF-8 for a new one."`
	Connections int      `yaml:"connections" min:"1" max:"1000" doc:"How many connections the app may have open at once. Unset, 50."`
}

// localePattern admits only UTF-8, which is every database's encoding.
const localePattern = `C|POSIX|(?:C|[a-z]{2,3}_[A-Z]{2})\.(?:UTF|utf)-?8(?:@[a-z]+)?`

var (
	utf8Spelling = regexp.MustCompile(`\.(?:UTF|utf)-?8`)
	looseLocale  = regexp.MustCompile(`^([A-Za-z]{2,3})[_-]([A-Za-z]{2})(?:\..*)?$`)
)

func normalizeLocale(text string) (string, error) {
	if text == "POSIX" {
		return "C", nil
	}
	return utf8Spelling.ReplaceAllString(text, ".UTF-8"), nil
}

func repairLocale(text string) string {
	if match := looseLocale.FindStringSubmatch(text); match != nil {
		return strings.ToLower(match[1]) + "_" + strings.ToUpper(match[2]) + ".UTF-8"
	}
	return strings.ToUpper(text)
}
