package traefik

// The pieces of dotSegment. Before Traefik routes, it decodes all of a path but the reserved characters and "%", and
// reads a byte that is not UTF-8 as U+FFFD. A backend may decode more than once, accept an overlong encoding, or fold
// a wide character into its ASCII twin.
const (
	separators = `/\\;\x{FF0F}\x{FF3C}\x{FFFD}`
	// After a second layer of escapes, nobody can say what a backend sees, so any of them may end a segment.
	segmentStart = `(?:[` + separators + `]|%(?:2f|5c|3b)|%25u?[0-9a-f]+)`
	segmentEnd   = `(?:[%[:cntrl:]` + separators + `]|$)`
	dot          = `(?:[.\x{2024}\x{FE52}\x{FF0E}\x{FFFD}]|%(?:25)*(?:u00)?2e)`
	twoDots      = `(?:` + dot + padding + dot + `|\x{2025})`
	// padding is what some backends trim from a name.
	padding = `(?:[ [:cntrl:]]|%25(?:20|0[0-9a-f])|` + dot + `)*`
)

// dotSegment matches a path with a segment that some backend may take for "..". It does not match a name that only
// ends in dots, such as "Wait...".
const dotSegment = `(?i)` + segmentStart + padding + twoDots + padding + segmentEnd
