package fluxbuild

import (
	"regexp"
	"strings"
)

// What cannot be known offline stays in its string, between two private-use characters. It survives the parsing of a
// file inside a ConfigMap, and two names made from the same unknown variable are still equal.
const (
	unknownStart = "\uE000"
	unknownEnd   = "\uE001"
)

// unknownSecret stands for any encrypted value. Unlike a variable's unknown, two of them need not be the same.
var unknownSecret = unknown("encrypted")

func unknown(name string) string { return unknownStart + name + unknownEnd }

// Known reports whether no part of a text is unknown.
func Known(text string) bool { return !strings.Contains(text, unknownStart) }

var readable = strings.NewReplacer(unknownStart, "<", unknownEnd, ">", `\ue000`, "<", `\ue001`, ">")

// Readable spells the unknown parts of a text as <NAME>, even after %q.
func Readable(text string) string { return readable.Replace(text) }

var unknownPart = regexp.MustCompile(unknownStart + "[^" + unknownEnd + "]*" + unknownEnd)

// MayEqual reports whether two texts are equal, or could be once their unknown parts are known.
func MayEqual(a, b string) bool {
	switch {
	case Known(a) && Known(b):
		return a == b
	case Known(a):
		a, b = b, a
	case !Known(b):
		return true
	}
	parts := unknownPart.Split(a, -1)
	return strings.HasPrefix(b, parts[0]) && strings.HasSuffix(b[len(parts[0]):], parts[len(parts)-1])
}

const ciphertextMark = "ENC[AES256_GCM,"

var ciphertext = regexp.MustCompile(`ENC\[AES256_GCM,[^\]\s]*\]`)

// withoutCiphertext replaces each value that SOPS encrypted with an unknown.
func withoutCiphertext(data any) any {
	switch data := data.(type) {
	case string:
		if strings.Contains(data, ciphertextMark) {
			return ciphertext.ReplaceAllLiteralString(data, unknownSecret)
		}
	case []any:
		for i, item := range data {
			data[i] = withoutCiphertext(item)
		}
	case map[string]any:
		for key, field := range data {
			data[key] = withoutCiphertext(field)
		}
	}
	return data
}
