package oauth2proxy

import (
	_ "embed"
	"regexp"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// logTemplate formats each line of the standard log, and is the only way to leave out some and keep the rest. It
// replaces three kinds of line:
//
//   - A callback without its CSRF cookie prints the whole request, which Go starts with "&{". That holds the session's
//     cookie and the authorization code.
//   - A refused redirect prints the address, whose query may hold an app's token.
//   - Every cookie draws a warning if the host has a port, since the port is compared as part of the domain. A host
//     that is really outside the domain draws a second warning, which stays.
//
//go:embed log.tmpl
var logTemplate string

const usualLine = "[{{.Timestamp}}] [{{.File}}] {{.Message}}"

var lineBreaks = regexp.MustCompile(`\n *`)

// logFormat returns the flag that sets the template. portWarning is what to print for the false warning.
func logFormat(portWarning string) plan.Text {
	format := strings.NewReplacer("PORT_WARNING", portWarning, "USUAL", usualLine).Replace(logTemplate)
	return "--standard-logging-format=" + plan.Literal(lineBreaks.ReplaceAllString(format, ""))
}
