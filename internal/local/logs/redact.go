package logs

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	// minSecret keeps a value like "true" or "admin" from blanking out ordinary words.
	minSecret = 8

	redacted = "[redacted]"
)

// A redactor hides secrets in text. The zero value knows none.
type redactor struct {
	mu        sync.RWMutex
	spellings []string
}

func (r *redactor) add(secrets []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range secrets {
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= minSecret {
				r.spellings = append(r.spellings, spellings(line)...)
			}
		}
	}
	slices.Sort(r.spellings)
	r.spellings = slices.Compact(r.spellings)
}

// spellings lists a secret as it is, and as it appears in each part of a URL, in logfmt, in JSON and as a header's
// name.
func spellings(secret string) []string {
	inLogfmt := strconv.Quote(secret)
	inJSON, _ := json.Marshal(secret) // A string always encodes.
	return []string{
		secret,
		strings.ToLower(secret),
		url.QueryEscape(secret),
		url.PathEscape(secret),
		url.User(secret).String(),
		inLogfmt[1 : len(inLogfmt)-1],
		string(inJSON[1 : len(inJSON)-1]),
	}
}

// longest is the most bytes that one secret can take up.
func (r *redactor) longest() int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	longest := 0
	for _, spelling := range r.spellings {
		longest = max(longest, len(spelling))
	}
	return longest
}

// redact replaces each run of secrets. Replacing one secret after another would leave part of two that overlap.
func (r *redactor) redact(text string) string {
	secret := r.find(text)
	if secret == nil {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		switch {
		case !secret[i]:
			out.WriteByte(text[i])
		case i == 0 || !secret[i-1]:
			out.WriteString(redacted)
		}
	}
	return out.String()
}

// find says for each byte of text whether it belongs to a secret. It returns nil if none does.
func (r *redactor) find(text string) []bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var secret []bool
	for _, spelling := range r.spellings {
		for from := 0; ; from++ {
			offset := strings.Index(text[from:], spelling)
			if offset < 0 {
				break
			}
			if secret == nil {
				secret = make([]bool, len(text))
			}
			from += offset
			for i := range len(spelling) {
				secret[from+i] = true
			}
		}
	}
	return secret
}
