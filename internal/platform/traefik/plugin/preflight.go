package plugin

import (
	"net/http"
	"strings"
)

// isOwnPreflight reports whether an OPTIONS request is a browser asking, for one of the platform's pages, whether it
// may call this host. A browser sends that with no cookies.
func (m *middleware) isOwnPreflight(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	isPreflight := origin != "" && r.Header.Get("Access-Control-Request-Method") != "" && r.ContentLength == 0
	return isPreflight && strings.Contains("\n"+m.config.Origins, "\n"+origin+"\n")
}

// passPreflight lets the app decide. Any program can send a preflight, and many apps answer OPTIONS as they do GET. So
// the app gets no query, and only the headers of CORS go in or come out.
func (m *middleware) passPreflight(w http.ResponseWriter, r *http.Request) {
	question := r.Clone(r.Context())
	question.URL.RawQuery = ""
	question.RequestURI = question.URL.RequestURI()
	question.Header = http.Header{}
	copyHeaders(question.Header, r.Header, "Origin", "Access-Control-", "X-Forwarded-", "X-Real-Ip", "User-Agent")

	answer := &headOnly{header: http.Header{}, status: http.StatusOK}
	m.pass(answer, question)
	copyHeaders(w.Header(), answer.header, "Access-Control-", "Vary")
	w.WriteHeader(answer.status)
}

func copyHeaders(to, from http.Header, prefixes ...string) {
	for name, values := range from {
		for _, prefix := range prefixes {
			if strings.HasPrefix(name, prefix) {
				to[name] = values
			}
		}
	}
}

// A headOnly keeps an answer's status and headers, and discards its body.
type headOnly struct {
	header http.Header
	status int
}

func (h *headOnly) Header() http.Header            { return h.header }
func (h *headOnly) WriteHeader(status int)         { h.status = status }
func (h *headOnly) Write(body []byte) (int, error) { return len(body), nil }
