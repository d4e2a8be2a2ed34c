//go:build full

package e2e

import (
	"net/http"
	"strings"
	"testing"
)

// withFiles turns the file manager on.
func withFiles(t *testing.T, extra string) *platform {
	t.Helper()
	p := newPlatform(t, "small")
	p.edit("components:\n  copyparty: {enabled: false}\n", extra)
	return p
}

func (v *visitor) send(method, target, body string) int {
	v.tb.Helper()
	return v.do(v.request(method, target, strings.NewReader(body))).status
}

func TestFullAdministratorsWriteFilesAndUsersOnlyRead(t *testing.T) {
	t.Parallel()
	p := withFiles(t, "")
	p.up()
	if c := p.component("copyparty"); c.State != "ready" {
		t.Fatalf("%+v", c)
	}
	admin, guest, files := p.signedIn("admin"), p.signedIn("guest"), p.url("copyparty")
	if status := admin.send(http.MethodPut, files+"/page.html", "<script>alert(1)</script>"); status != http.StatusCreated {
		t.Fatalf("the administrator's upload got %d", status)
	}
	page := guest.expect(http.StatusOK, files+"/page.html")
	contains(t, page.body, "alert(1)")
	contains(t, page.header.Get("Content-Security-Policy"), "script-src 'none'")

	// More refusals than would get the ingress's address, and so everyone, banned by default.
	for range 15 {
		for method, path := range map[string]string{http.MethodPut: "/mine.txt", http.MethodDelete: "/page.html"} {
			if status := guest.send(method, files+path, "x"); status != http.StatusForbidden && status != http.StatusUnauthorized {
				t.Fatalf("the user's %s got %d", method, status)
			}
		}
	}
	guest.expect(http.StatusNotFound, files+"/mine.txt")

	// Another local process has the ingress's address, but not its secret header.
	v := p.visitor()
	forged := v.request(http.MethodGet, p.direct("copyparty", "http")+"/page.html", nil)
	forged.Header.Set("X-Auth-Request-Preferred-Username", "admin")
	forged.Header.Set("X-Auth-Request-Groups", "administrators")
	if r := v.do(forged); r.status != http.StatusUnauthorized {
		t.Errorf("forged headers got %d", r.status)
	}
	proof := p.secret("random/copyparty/PROOF")
	forged.Header.Set(proof, "yes")
	if r := v.do(forged); r.status != http.StatusOK {
		t.Errorf("with the secret header the same request got %d", r.status)
	}
	// Copyparty names the header, in lower case, when it is missing.
	if logs := p.croft("logs", "copyparty"); !strings.Contains(logs, "idp-h-key") || strings.Contains(strings.ToLower(logs), strings.ToLower(proof)) {
		t.Errorf("want the complaint without the secret:\n%s", logs)
	}

	p.croft("down")
	p.up()
	files = p.url("copyparty")
	guest.expect(http.StatusOK, files+"/page.html")
	if listing := admin.get(files + "/?ls&dots").body; strings.Contains(listing, ".hist") {
		t.Errorf("the index is among the files: %s", listing)
	}
	if r := admin.do(admin.request(http.MethodDelete, files+"/page.html", nil)); r.status != http.StatusOK {
		t.Errorf("the administrator's delete got %d: %s", r.status, r.body)
	}
	guest.expect(http.StatusNotFound, files+"/page.html")
	awaitProbes(p)
}

func TestFullRemotesAreLocalFoldersThatAppsAndTheFileManagerShare(t *testing.T) {
	t.Parallel()
	p := withFiles(t, `remotes:
  box: {type: sftp, options: {host: box.example.com, key_pem: ((secret.BOX_KEY))}}
  archive: {type: sftp, files: read-only}
  private: {type: sftp, files: hidden}
`)
	p.edit("", `    volumes:
      uploads: {remote: box}
      diary: {remote: private}
    init: [[touch, ((volumes.uploads))/photo.jpg, ((volumes.diary))/monday.txt]]
`)
	p.up()
	admin, files := p.signedIn("admin"), p.url("copyparty")
	admin.expect(http.StatusOK, files+"/box/notes/uploads/photo.jpg")
	if status := admin.get(files + "/private/notes/diary/monday.txt").status; status == http.StatusOK {
		t.Error("a hidden remote is served")
	}
	if status := admin.send(http.MethodPut, files+"/box/new.txt", "x"); status != http.StatusCreated {
		t.Errorf("an upload got %d", status)
	}
	admin.expect(http.StatusOK, files+"/archive/")
	if status := admin.send(http.MethodPut, files+"/archive/new.txt", "x"); status/100 != 4 {
		t.Errorf("an upload to a read-only remote got %d", status)
	}
}
