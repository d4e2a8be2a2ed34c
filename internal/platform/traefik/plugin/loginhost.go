package plugin

import (
	"net/http"
	"net/url"
	"strings"
)

const (
	signOutPath = "/oauth2/sign_out"
	// providerSignOutPath is routed to the provider-sign-out step, on the provider's host.
	providerSignOutPath = "/.croft/sign-out"
)

// serveLoginHost stands in front of oauth2-proxy's own host.
func (m *middleware) serveLoginHost(w http.ResponseWriter, r *http.Request) {
	r.Header.Set("Cookie", recall(r, withheldKey))
	switch {
	case r.URL.Path == signOutPath:
		signOut(w, r)
	case !strings.HasPrefix(r.URL.Path, "/oauth2/") && cannotSignIn(r):
		// A browser asks for an icon here, which would start a sign-in.
		http.Error(w, http.StatusText(http.StatusUnauthorized), http.StatusUnauthorized)
	case wantsPage(r):
		m.pass(&replacer{writer: w, request: r, replacement: loginOutcome}, r)
	default:
		m.pass(w, r)
	}
}

// loginOutcome explains the answers of oauth2-proxy that lead nowhere.
func loginOutcome(r *http.Request, status int, header http.Header) *page {
	if status == http.StatusAccepted {
		return &page{
			Title: "You are signed in", Reason: "This host is only the login.",
			Links: []link{homeLink(), signOutLink()},
		}
	}
	if status != http.StatusForbidden && status != http.StatusInternalServerError {
		return nil
	}
	// It clears a cookie once it knows who is asking.
	isRefused := header.Get("Set-Cookie") != "" || r.URL.Query().Get("error") == "access_denied"
	if status == http.StatusForbidden && isRefused {
		return &page{
			Title: "You may not sign in here", Reason: "Your account is in no group that may sign in.",
			Links: []link{homeLink(), signOutLink()},
		}
	}
	return &page{
		Title:  "The sign-in did not finish",
		Reason: "It took too long, was already used, or could not be confirmed. Go to the home page to start again.",
		Links:  []link{homeLink()},
	}
}

// signOut ends the login, and sends the browser by way of the provider's host to where the next sign-in is to land.
func signOut(w http.ResponseWriter, r *http.Request) {
	if askedByAnotherSite(w, r) {
		return
	}
	_, zone, _ := strings.Cut(hostOf(loginURL), ".")
	landing := r.URL.Query().Get("rd")
	if !strings.HasSuffix("."+hostOf(landing), "."+zone) {
		landing = homeURL
	}
	if landing == "" {
		landing = loginURL
	}
	expireCookies(w, r, zone, "/")
	leave(w, r, providerURL+providerSignOutPath+"?rd="+url.QueryEscape(landing))
}

// signOutOfProvider ends the provider's session in a browser that clears only the cookies of the host that asks.
func signOutOfProvider(w http.ResponseWriter, r *http.Request) {
	if askedByAnotherSite(w, r) {
		return
	}
	_, domain, _ := strings.Cut(hostOf(providerURL), ".")
	landing := r.URL.Query().Get("rd")
	if !strings.HasSuffix(hostOf(landing), "."+domain) {
		landing = "/"
	}
	expireCookies(w, r, "", "/")
	leave(w, r, landing)
}

func leave(w http.ResponseWriter, r *http.Request, landing string) {
	// This covers every host of the domain, and so the apps' own sessions.
	w.Header().Set("Clear-Site-Data", `"cookies"`)
	w.Header().Set("Cache-Control", "no-store")
	http.Redirect(w, r, landing, http.StatusFound)
}

// askedByAnotherSite has the person confirm a sign-out that a foreign page asked for, and reports whether it did.
func askedByAnotherSite(w http.ResponseWriter, r *http.Request) bool {
	if r.Header.Get("Sec-Fetch-Site") != "cross-site" {
		return false
	}
	show(w, r, http.StatusForbidden, &page{
		Title: "Sign out?", Reason: "Another site sent you here.",
		Links: []link{{Text: "Sign out", URL: r.URL.Path}, homeLink()},
	})
	return true
}

// hostOf returns the hostname of an HTTPS address, or "" for anything else.
func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" || parsed.User != nil {
		return ""
	}
	return parsed.Hostname()
}
