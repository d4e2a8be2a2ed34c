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
	p.Edit("components:\n  copyparty: {enabled: false}\n", extra)
	return p
}

func TestFullAdministratorsWriteFilesAndUsersOnlyRead(t *testing.T) {
	t.Parallel()
	p := withFiles(t, "")
	p.Up()
	if c := p.Component("copyparty"); c.State != "ready" {
		t.Fatalf("%+v", c)
	}
	admin, guest, files := p.SignedIn("admin"), p.SignedIn("guest"), p.URL("copyparty")
	const script = "<script>alert(1)</script>"
	if status := admin.Send(http.MethodPut, files+"/page.html", script); status != http.StatusCreated {
		t.Fatalf("the administrator's upload got %d", status)
	}
	page := guest.Expect(http.StatusOK, files+"/page.html")
	contains(t, page.Body, "alert(1)")
	contains(t, page.Header.Get("Content-Security-Policy"), "script-src 'none'")

	// More refusals than would get the ingress's address, and so everyone, banned by default.
	for range 15 {
		for method, path := range map[string]string{http.MethodPut: "/mine.txt", http.MethodDelete: "/page.html"} {
			status := guest.Send(method, files+path, "x")
			if status != http.StatusForbidden && status != http.StatusUnauthorized {
				t.Fatalf("the user's %s got %d", method, status)
			}
		}
	}
	guest.Expect(http.StatusNotFound, files+"/mine.txt")

	// Another local process has the ingress's address, but not its secret header.
	v := p.Visitor()
	forged := v.Request(http.MethodGet, p.Direct("copyparty", "http")+"/page.html", nil)
	forged.Header.Set("X-Auth-Request-Preferred-Username", "admin")
	forged.Header.Set("X-Auth-Request-Groups", "administrators")
	if r := v.Do(forged); r.Status != http.StatusUnauthorized {
		t.Errorf("forged headers got %d", r.Status)
	}
	proof := p.Secret("random/copyparty/PROOF")
	forged.Header.Set(proof, "yes")
	if r := v.Do(forged); r.Status != http.StatusOK {
		t.Errorf("with the secret header the same request got %d", r.Status)
	}
	// Copyparty names the header, in lower case, when it is missing.
	logs := p.Croft("logs", "copyparty")
	if !strings.Contains(logs, "idp-h-key") || strings.Contains(strings.ToLower(logs), strings.ToLower(proof)) {
		t.Errorf("want the complaint without the secret:\n%s", logs)
	}

	p.Croft("down")
	p.Up()
	files = p.URL("copyparty")
	guest.Expect(http.StatusOK, files+"/page.html")
	if listing := admin.Get(files + "/?ls&dots").Body; strings.Contains(listing, ".hist") {
		t.Errorf("the index is among the files: %s", listing)
	}
	if r := admin.Do(admin.Request(http.MethodDelete, files+"/page.html", nil)); r.Status != http.StatusOK {
		t.Errorf("the administrator's delete got %d: %s", r.Status, r.Body)
	}
	guest.Expect(http.StatusNotFound, files+"/page.html")
	awaitProbes(p)
}

func TestFullRemotesAreLocalFoldersThatAppsAndTheFileManagerShare(t *testing.T) {
	t.Parallel()
	p := withFiles(t, `remotes:
  box: {type: sftp, options: {host: box.example.com, key_pem: ((secret.BOX_KEY))}}
  archive: {type: sftp, files: read-only}
  private: {type: sftp, files: hidden}
`)
	p.Edit("", `    volumes:
      uploads: {remote: box}
      diary: {remote: private}
    init: [[touch, ((volumes.uploads))/photo.jpg, ((volumes.diary))/monday.txt]]
`)
	p.Up()
	admin, files := p.SignedIn("admin"), p.URL("copyparty")
	admin.Expect(http.StatusOK, files+"/box/notes/uploads/photo.jpg")
	if status := admin.Get(files + "/private/notes/diary/monday.txt").Status; status == http.StatusOK {
		t.Error("a hidden remote is served")
	}
	if status := admin.Send(http.MethodPut, files+"/box/new.txt", "x"); status != http.StatusCreated {
		t.Errorf("an upload got %d", status)
	}
	admin.Expect(http.StatusOK, files+"/archive/")
	if status := admin.Send(http.MethodPut, files+"/archive/new.txt", "x"); status/100 != 4 {
		t.Errorf("an upload to a read-only remote got %d", status)
	}
}
