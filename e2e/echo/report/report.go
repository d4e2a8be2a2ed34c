// Package report is what the echo app answers with.
package report

import "net/http"

// A Report describes a request and the process that received it.
type Report struct {
	URI string
	// Remote is the address and port that the request came from.
	Remote   string
	Header   http.Header
	BodySize int64
	Args     []string
	UID, GID int
	Env      map[string]string
	// Files holds the content of the file named by each variable that ends in _FILE.
	Files map[string]string
}
