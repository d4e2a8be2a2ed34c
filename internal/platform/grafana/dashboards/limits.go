package dashboards

import (
	"encoding/json"
	"strings"

	"github.com/croft/croft/internal/textfile"
)

// maxExpanded bounds a dashboard once its library panels and constants are filled in.
const maxExpanded = 8 * textfile.MiB

// tooDeepAt returns the offset at which JSON is first nested past the limit, if it is.
func tooDeepAt(text string) (offset int, found bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for depth := 0; depth <= textfile.MaxDepth; {
		switch token, err := decoder.Token(); {
		case err != nil:
			return 0, false
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		}
	}
	return int(decoder.InputOffset()) - 1, true
}

// admit counts a value against the limits before it is filled in. A library panel that holds itself ends here too.
func (p *pinner) admit(value any, depth int) bool {
	p.size++
	switch value := value.(type) {
	case string:
		p.size += len(value) + strings.Count(value, "${")*p.longestConstant
	case object:
		for key := range value {
			p.size += len(key)
		}
		// These are passed on without being looked into.
		if whole := value["transformations"]; whole != nil && !p.refused {
			text, _ := json.Marshal(whole) // it came from JSON
			p.size += len(text)
		}
	}
	if !p.refused && (depth > textfile.MaxDepth || p.size > maxExpanded) {
		p.refused = true
		p.fail("", "with its library panels and constants filled in, "+
			"the dashboard is past the limit of %d levels or %d MiB",
			textfile.MaxDepth, maxExpanded/textfile.MiB)
	}
	return !p.refused
}
