//go:build linux && (full || release)

package images

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFullAServerFromItsFirstStartToItsPurge(t *testing.T) {
	t.Parallel()
	s := newServer(t, rootsMachine(t))
	s.addApps(`  notes:
    image: REGISTRY/echo:1.0
    local: {command: [croft-echo]}
    port: 8080
    env: {LISTEN: ((listen)), TOKEN: ((secret.TOKEN))}
    files: {/etc/notes.conf: {from: notes.conf}}
    volumes: {data: {path: /data}}
`)
	s.Write("notes.conf", "first")
	s.Refused("serve --detach", "secrets set TOKEN --server")
	s.SetSecret("TOKEN", "a token")

	output := s.serve()
	contains(t, output, s.Secret("users/alice"), "secrets get users/alice --server", "*.in.example.com")
	firstSecrets := s.Read("secrets.sops.yaml")
	notes := s.echo("notes")
	must(t, differs("first", notes.do("read", "/etc/notes.conf", "")))
	notes.do("write", "/data/note", "kept")
	contains(t, s.Croft("exec", "--server", "postgres", "psql", "-Atc", "select 6 * 7"), "42")
	contains(t, s.Croft("logs", "--server", "notes"), "started")

	t.Log("A second serve and the daily upkeep restart nothing.")
	before := s.PIDs()
	if output := s.serve(); !strings.Contains(output, "Nothing has changed") || strings.Contains(output, "DNS") {
		t.Errorf("the second serve said:\n%s", output)
	}
	s.Write("notes.conf", "second")
	s.Croft("run", "--server", "croft", "upkeep")
	must(t, differs(before, s.PIDs()))
	contains(t, s.serve(), "Restarted notes.")

	t.Log("A rehearsal has secrets and data of its own, and neither its start nor its purge touches the server.")
	before = s.PIDs()
	s.Try("other", "secrets", "set", "TOKEN", "--local")
	s.Up()
	if s.Croft("secrets", "get", "users/alice", "--local") == s.Secret("users/alice")+"\n" {
		t.Error("the rehearsal has the server's password")
	}
	s.Refused("status", "--server, --local or --cluster")
	s.Croft("down", "--purge", "--yes")
	must(t, differs(before, s.PIDs()))

	t.Log("An older secrets file brings back no session, and its lack of an app's key stops the serve.")
	const sessionKey = "random/oauth2-proxy/COOKIE"
	firstKey := s.Secret(sessionKey)
	s.Edit("TOKEN: ((secret.TOKEN))", "TOKEN: ((random.KEY))")
	s.Croft("users", "sign-out", "--server")
	appsKey := s.Secret("random/notes/KEY")
	s.Write("secrets.sops.yaml", firstSecrets)
	s.Refused("serve --detach", "random/notes/KEY", "secrets get NAME --server")
	must(t, differs(appsKey, s.Secret("random/notes/KEY")))
	must(t, differs(0, s.Try(appsKey, "secrets", "set", "random/notes/KEY", "--server", "--yes").Code))
	s.serve()
	if s.Secret(sessionKey) == firstKey {
		t.Error("the sessions that had been ended work again")
	}
	before = s.PIDs()

	t.Log("Another platform's folder is refused.")
	must(t, os.Mkdir(filepath.Join(s.Dir, "other"), 0o755))
	withoutApps, _, _ := strings.Cut(s.Read("croft.yaml"), "apps:")
	s.Write("other/croft.yaml", withoutApps)
	s.Croft("-C", "other", "init")
	s.Refused("-C other serve --detach", "nothing was changed", "backup/password")
	must(t, differs(before, s.PIDs()))

	t.Log("A new app whose image cannot be had fails neither the backup nor the drill of the others.")
	good := s.Read("croft.yaml")
	s.addApps("  typo: {image: REGISTRY/absent:1.0, database: true, volumes: {data: {path: /data}}}\n")
	contains(t, s.Croft("serve", "--detach"), "typo", "unavailable")
	s.Croft("backup", "now", "--server")
	contains(t, s.Croft("backup", "drill", "--server"), "notes")
	s.Write("croft.yaml", good)
	s.Refused("run --server croft tidy", "no job of its own", "upkeep")

	s.Refused("down --server --purge --yes", "down --server --purge box")
	s.Refused("down --server --purge --yes other", "nothing was changed")
	s.Croft("down", "--server")
	s.serve()
	must(t, differs("kept", s.echo("notes").do("read", "/data/note", "")))
}
