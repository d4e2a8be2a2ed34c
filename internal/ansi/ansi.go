// Package ansi colours text for a terminal.
package ansi

import "regexp"

// A Style is a Select Graphic Rendition code.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// A Palette colours text, or leaves it alone if it is false.
type Palette bool

// Paint returns text in a style.
func (p Palette) Paint(style Style, text string) string {
	if !p || style == Plain {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

var styleCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// Strip returns text without its styles.
func Strip(text string) string { return styleCode.ReplaceAllString(text, "") }
