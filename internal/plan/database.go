package plan

// A Database is a component's database on the shared server.
type Database struct {
	Extensions []string
	// Locale is the one that was asked for. If it is empty, a database that exists keeps its own.
	Locale string
	// Connections is how many its role may have open at once. Zero means the server's default.
	Connections int
}

// Locales that every server has.
const (
	// UnicodeLocale knows every letter's case and class, and sorts by code point. New databases get it.
	UnicodeLocale = "C.UTF-8"
	// ServerLocale knows only ASCII. A database has it if it was made with no locale of its own.
	ServerLocale = "C"
)

// DatabaseLocale returns the locale to make c's database with. It is "" for one that was made with none, and has not
// been asked to change.
func (g *Graph) DatabaseLocale(c *Component) string {
	made, exists := g.Site.Locales[c.DatabaseName()]
	switch {
	case g.ChangesLocale(c):
		return c.Database.Locale
	case exists:
		return made
	case c.Database.Locale != "":
		return c.Database.Locale
	}
	return UnicodeLocale
}

// ChangesLocale reports whether c asks for another locale than its database was made with.
func (g *Graph) ChangesLocale(c *Component) bool {
	made, exists := g.Site.Locales[c.DatabaseName()]
	if made == "" {
		made = ServerLocale
	}
	return exists && c.Database.Locale != "" && c.Database.Locale != made
}

// MadeDatabasesVariable is given to the database server's Setup steps. It lists the databases that have been made
// before, with commas between them. One of those that is missing is lost, and must not be made again.
const MadeDatabasesVariable = "CROFT_MADE_DATABASES"
