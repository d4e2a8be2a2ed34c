package plugin

import (
	"html/template"
	"net/http"
	"os"
	"strings"
)

// The edge is told only the name and the provider, so that its pages name no internal host.
var (
	platformName = os.Getenv("CROFT_NAME")
	homeURL      = os.Getenv("CROFT_HOME_URL")
	loginURL     = os.Getenv("CROFT_LOGIN_URL")
	providerURL  = os.Getenv("CROFT_PROVIDER_URL")
)

var pageTemplate = template.Must(template.ParseFiles("plugins-local/src/croft/plugin/page.html"))

// A page tells a person why the ingress answered them itself.
type page struct {
	Platform, Title, Reason string
	Links                   []link
}

// A link with no URL is left out.
type link struct {
	Text, URL string
}

func homeLink() link { return link{Text: "Go to the home page", URL: homeURL} }

func signOutLink() link {
	if loginURL == "" {
		return link{}
	}
	return link{Text: "Sign out", URL: loginURL + signOutPath}
}

// wantsPage reports whether a person will see the answer. A service worker may pass on a navigation in another mode.
func wantsPage(r *http.Request) bool {
	header := r.Header
	isForPerson := header.Get("Sec-Fetch-Mode") == "navigate" || strings.HasPrefix(header.Get("Accept"), "text/html")
	return isForPerson && header.Get("Upgrade") == ""
}

// show answers with the page, or with one line for a program.
func show(w http.ResponseWriter, r *http.Request, status int, p *page) {
	w.Header().Set("Cache-Control", "no-store")
	if !wantsPage(r) {
		http.Error(w, http.StatusText(status), status)
		return
	}
	w.Header().Del("Content-Length")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	p.Platform = platformName
	_ = pageTemplate.Execute(w, p) // it fails only if the browser has left
}

func answerNoRoute(w http.ResponseWriter, r *http.Request) {
	if !wantsPage(r) {
		http.NotFound(w, r) // as Traefik would, which the status page looks for
		return
	}
	show(w, r, http.StatusNotFound, &page{
		Title:  "Nothing is at this address",
		Reason: "No app runs at " + r.Host + ". The address may be misspelt, or the app unavailable or removed.",
		Links:  []link{homeLink()},
	})
}

// standInForUpstream answers in the place of a server that croft up does not contact.
func standInForUpstream(w http.ResponseWriter, r *http.Request) {
	show(w, r, http.StatusOK, &page{
		Title: "This stands in for your server",
		Reason: "In production, " + r.Host + " leads to the upstream in croft.yaml. " +
			"croft up contacts no other machine, so only the host and its login can be tried here.",
		Links: []link{homeLink()},
	})
}

// backendFailure explains the answers that Traefik gives for a backend. Unlike a backend's own, they have no date yet.
func backendFailure(r *http.Request, status int, header http.Header) *page {
	isFailure := status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout
	if !isFailure || header.Get("Date") != "" || strings.HasPrefix(header.Get("Content-Type"), "text/html") {
		return nil
	}
	return &page{
		Title:  "This app is not answering",
		Reason: "The app at " + r.Host + " is stopped, starting or broken. Try again in a minute.",
		Links:  []link{homeLink()},
	}
}

// A replacer passes an answer on, unless its replacement function has a page for it.
type replacer struct {
	writer      http.ResponseWriter
	request     *http.Request
	replacement func(r *http.Request, status int, header http.Header) *page
	isReplaced  bool
}

func (p *replacer) Header() http.Header { return p.writer.Header() }

func (p *replacer) WriteHeader(status int) {
	instead := p.replacement(p.request, status, p.writer.Header())
	if instead == nil {
		p.writer.WriteHeader(status)
		return
	}
	p.isReplaced = true
	show(p.writer, p.request, status, instead)
}

// Write flushes as it goes, because Yaegi hides a Flush method from the proxy.
func (p *replacer) Write(body []byte) (int, error) {
	if p.isReplaced {
		return len(body), nil
	}
	written, err := p.writer.Write(body)
	_ = http.NewResponseController(p.writer).Flush() // the next write reports a broken connection
	return written, err
}
