package fluxbuild

import "fmt"

// A Doubt is a reason why what looks like a mistake may be none. The zero value is no doubt, so cmp.Or gives the first
// of several.
type Doubt struct {
	// Unless ends a sentence that says what is wrong, after that word. It is the case in which nothing is, followed in
	// parentheses by the sign of that case if it does not name one.
	Unless string
	// Strong is set if there is more likely no mistake than one.
	Strong bool
	// Fix is a sentence that says how to end the doubt, if the user can.
	Fix string
}

// Unless returns a doubt.
func Unless(format string, args ...any) Doubt { return Doubt{Unless: fmt.Sprintf(format, args...)} }

// Exists reports whether there is a doubt.
func (d Doubt) Exists() bool { return d.Unless != "" }

// If returns the doubt if a condition holds, and otherwise none.
func (d Doubt) If(condition bool) Doubt {
	if !condition {
		return Doubt{}
	}
	return d
}

// Strongly returns the doubt as a strong one.
func (d Doubt) Strongly() Doubt {
	d.Strong = d.Exists()
	return d
}
