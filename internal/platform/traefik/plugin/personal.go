package plugin

import (
	"html"
	"net/http"
	"path"
	"regexp"
	"strings"
)

// localLink finds a link to a page of the same host, with its text.
var localLink = regexp.MustCompile(`<a href="(/[\w-]*)"[^>]*>[^<]*</a>`)

// personalPages fits a backend's pages to whoever the login step has admitted.
type personalPages struct {
	*middleware
	shared []string
	// views holds each user's view, by name. It is empty if everyone has the same pages.
	views map[string]*view
	// taken holds the backend's paths that are in some view.
	taken map[string]bool
}

// A view is the part of a backend that some people have.
type view struct {
	// paths maps each path that they may ask for to the one that the backend is asked for.
	paths map[string]string
	// links maps each of the backend's paths to the one that their pages link to.
	links map[string]string
	// unlisted lets them ask for any path that no view has.
	unlisted bool
}

func newPersonalPages(m *middleware) http.Handler {
	p := &personalPages{
		middleware: m, shared: strings.Fields(m.config.Shared),
		views: map[string]*view{}, taken: map[string]bool{},
	}
	for _, line := range strings.Split(m.config.Views, "\n") {
		p.addView(strings.Fields(line))
	}
	return http.HandlerFunc(p.serve)
}

// addView reads the words of one line of Config.Views.
func (p *personalPages) addView(words []string) {
	v := &view{paths: map[string]string{}, links: map[string]string{}}
	for _, word := range words {
		asked, served, isPath := strings.Cut(word, "=")
		switch {
		case isPath:
			v.paths[asked] = served
			if len(asked) > len(v.links[served]) {
				v.links[served] = asked
			}
			p.taken[served] = true
		case word == "*":
			v.unlisted = true
		default:
			p.views[word] = v
		}
	}
}

func (p *personalPages) serve(w http.ResponseWriter, r *http.Request) {
	user, asked := r.Header.Get(nameHeader), r.URL.Path
	if p.isShared(asked) {
		p.pass(w, withPath(r, asked))
		return
	}
	served := p.resolve(user, asked)
	if served == "" {
		show(w, r, http.StatusForbidden, &page{
			Title: "You may not open this", Reason: "You are signed in as " + user + ", who has no such page here.",
			Links: []link{homeLink(), signOutLink()},
		})
		return
	}

	p.passEdited(w, withPath(r, served), func(body string) string { return p.edit(user, body) })
}

func (p *personalPages) isShared(asked string) bool {
	if path.Clean(asked) != strings.TrimSuffix(asked, "/") {
		return false
	}
	for _, prefix := range p.shared {
		if strings.HasPrefix(asked, prefix) {
			return true
		}
	}
	return false
}

// resolve returns the path that the backend is asked for, or "" if the user has no such path.
func (p *personalPages) resolve(user, asked string) string {
	if len(p.views) == 0 {
		return asked
	}
	v := p.views[user]
	if v == nil {
		return ""
	}
	if v.paths[asked] != "" {
		return v.paths[asked]
	}
	isUnlisted := v.unlisted && !p.taken[asked]
	if isUnlisted || v.links[asked] != "" {
		return asked
	}
	return ""
}

// edit names the user, and leaves only the links to pages that they have.
func (p *personalPages) edit(user, body string) string {
	body = strings.ReplaceAll(body, p.config.UserMark, html.EscapeString(user))
	v := p.views[user]
	if v == nil {
		return body
	}
	return localLink.ReplaceAllStringFunc(body, func(element string) string {
		target := localLink.FindStringSubmatch(element)[1]
		if v.links[target] != "" {
			return strings.Replace(element, target, v.links[target], 1)
		}
		if p.taken[target] || p.resolve(user, target) == "" {
			return ""
		}
		return element
	})
}

// withPath spells the path afresh, so that the backend reads the one that was judged here.
func withPath(r *http.Request, to string) *http.Request {
	r = r.Clone(r.Context())
	r.URL.Path, r.URL.RawPath = to, ""
	r.RequestURI = r.URL.RequestURI()
	return r
}
