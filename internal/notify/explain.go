package notify

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/croft/croft/internal/prose"
)

const (
	hidden = "[redacted]"
	// minSecret keeps a part of a URL such as "api" or "hook" from blanking out ordinary words.
	minSecret = 6
	maxCause  = 300
)

// explain says why a message was not sent, in one line that holds none of the secrets.
func explain(err error, secrets []string) string {
	// Each of these wraps its cause in an address.
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	text := err.Error()
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		text = "its name cannot be looked up: " + failure.Err
	} else if failure, ok := errors.AsType[*net.OpError](err); ok {
		text = failure.Err.Error()
	}
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	for _, secret := range slices.SortedFunc(slices.Values(secrets), longestFirst) {
		if len(secret) >= minSecret {
			text = strings.ReplaceAll(text, secret, hidden)
		}
	}
	return cut(prose.OneLine(text), maxCause, nil)
}

// partsOfURL lists each part that may be what makes a URL secret, as it is written and as it is meant.
func partsOfURL(address string) []string {
	parts := strings.FieldsFunc(address, func(r rune) bool { return strings.ContainsRune("/:@?&=#", r) })
	for _, part := range slices.Clone(parts) {
		if decoded, err := url.PathUnescape(part); err == nil && decoded != part {
			parts = append(parts, decoded)
		}
	}
	return append(parts, address)
}
