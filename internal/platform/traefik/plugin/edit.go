package plugin

import (
	"net/http"
	"net/http/httptest"
	"strings"
)

// passEdited hands the request on, and has edit change an answer that is HTML.
func (m *middleware) passEdited(w http.ResponseWriter, r *http.Request, edit func(string) string) {
	// The page has to arrive whole and uncompressed to be edited.
	r.Header.Set("Accept-Encoding", "identity")
	answer := httptest.NewRecorder()
	m.pass(answer, r)
	body := answer.Body.String()
	if strings.HasPrefix(answer.Header().Get("Content-Type"), "text/html") {
		body = edit(body)
	}
	for name, values := range answer.Header() {
		w.Header()[name] = append(w.Header()[name], values...)
	}
	w.Header().Del("Content-Length")
	w.Header().Set("Cache-Control", "no-store") // the next person in this browser may have other pages at these paths
	w.WriteHeader(answer.Code)
	_, _ = w.Write([]byte(body)) // it fails only if the browser has left
}

// addScript puts Config.Script in the head of each page.
func (m *middleware) addScript(w http.ResponseWriter, r *http.Request) {
	if !wantsPage(r) {
		m.pass(w, r)
		return
	}
	m.passEdited(w, r, func(body string) string {
		return strings.Replace(body, "</head>", `<script type="module">`+m.config.Script+"</script></head>", 1)
	})
}
