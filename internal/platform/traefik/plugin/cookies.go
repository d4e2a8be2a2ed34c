package plugin

import (
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"
)

const (
	// loginPrefix starts the name of oauth2-proxy's session cookie, and of those of a sign-in that is under way.
	loginPrefix = "__Secure-sso-"
	// ownerCookie tells whose the other cookies of one host are.
	ownerCookie = "__Host-croft-owner"
	// ownerLifetime is the most that browsers allow, in seconds.
	ownerLifetime = 400 * 24 * 60 * 60

	withheldKey contextKey = "croft.cookies"
)

// withholdCookies takes the platform's own cookies out of a request, and leaves the others as they were sent.
func withholdCookies(r *http.Request) *http.Request {
	var withheld, others []string
	for _, cookie := range strings.Split(strings.Join(r.Header["Cookie"], "; "), ";") {
		trimmed := strings.TrimSpace(cookie)
		if strings.HasPrefix(trimmed, loginPrefix) || strings.HasPrefix(trimmed, ownerCookie+"=") {
			withheld = append(withheld, trimmed)
		} else {
			others = append(others, cookie)
		}
	}
	if len(withheld) == 0 {
		return r
	}
	if len(others) == 0 {
		r.Header.Del("Cookie")
	} else {
		r.Header.Set("Cookie", strings.TrimSpace(strings.Join(others, ";")))
	}
	return remember(r, withheldKey, strings.Join(withheld, "; "))
}

// giveCookie is for an ingress's dashboard, which asks for the login again on its own port.
func (m *middleware) giveCookie(w http.ResponseWriter, r *http.Request) {
	r.Header.Set("Cookie", recall(r, withheldKey))
	m.pass(w, r)
}

// dropPredecessorsCookies ends the app's own session if it was another person's, or began with other groups. An app
// that is told who is asking often prefers its cookie, which outlives the login.
func dropPredecessorsCookies(w http.ResponseWriter, r *http.Request, withheld, person string) {
	owner := strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(person))), 16) + "."
	if strings.Contains(withheld, ownerCookie+"="+owner) {
		return
	}
	if strings.Contains(withheld, ownerCookie+"=") {
		// A request does not say where its cookies were set, so these are the likely places.
		paths := []string{"/"}
		if folder, _, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/"), "/"); folder != "" {
			paths = append(paths, "/"+folder, "/"+folder+"/")
		}
		for _, path := range paths {
			expireCookies(w, r, "", path)
			expireCookies(w, r, hostOf("https://"+r.Host), path)
		}
		r.Header.Del("Cookie")
	}
	http.SetCookie(w, &http.Cookie{
		Name: ownerCookie, Value: owner, Path: "/", MaxAge: ownerLifetime,
		Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

// expireCookies has the browser forget the cookies that it sent, if they were set for this domain and path. With no
// domain, that means for the request's own host alone.
func expireCookies(w http.ResponseWriter, r *http.Request, domain, path string) {
	for _, cookie := range strings.Split(r.Header.Get("Cookie"), ";") {
		name, _, _ := strings.Cut(strings.TrimSpace(cookie), "=")
		http.SetCookie(w, &http.Cookie{Name: name, Domain: domain, Path: path, MaxAge: -1, Secure: true})
	}
}
