//go:build release

package cluster

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/lab"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

//go:embed testdata/growing.yaml
var growingYAML string

// The server is the workstation, and the cluster's one node is core. Each is the other's private client.
const (
	serverAddress = "100.64.0.2"
	onTheServer   = "nodes: {box: {mesh: " + serverAddress + "}}\ningress: {private: [100.64.0.11]}\n"
	inTheCluster  = "nodes: {core: {mesh: 100.64.0.11, public: 203.0.113.10, bind: 100.64.0.11}}\n" +
		"ingress: {private: [" + serverAddress + "]}\n"
	forGrowing = "git: {url: '" + repository + "'}\n" +
		"backup: {endpoint: '" + lab.S3 + "', bucket: grown, keyID: ((secret.KEY_ID)), key: ((secret.KEY))}\n"
)

// makeHostFolders makes those that testdata/growing.yaml names.
const makeHostFolders = "install -d -o 1000 -g 1000 /var/lib/scans /var/lib/inbox"

// becomeServer gives one of the lab's hosts what containers need of a machine: a device for their networks, a route
// that they copy, and a /proc with nothing mounted over it.
const becomeServer = `mount -t tmpfs -o mode=755 tmpfs /dev/net
	mknod -m 666 /dev/net/tun c 10 200
	ip route add default via 100.64.0.254
	mkdir -m 700 /run/whole /run/whole/proc
	mount -t proc proc /run/whole/proc
	` + makeHostFolders

// markerFiles has, by app, the script that writes its files.
var markerFiles = map[string]string{
	"ledger": `cd /data; mkdir marks; cd marks
		for owner in 0:0 33:33 1000:1001; do echo "of $owner" >$owner; chown $owner $owner; done
		chmod 664 33:33; chown 999:999 .`,
	"scanner": `mkdir /scans/marks /inbox/marks; echo scanned >/scans/marks/page; echo sent >/inbox/marks/letter`,
}

const listMarkerFiles = `for folder in /*/marks; do stat -c '%n %u:%g %a' $folder $folder/*; cat $folder/*; done`

var tenants = []string{"dex", "gatus", "ledger"}

// possessions is what has to be the same before and after.
type possessions struct {
	// Rows is by database, and Files by app.
	Rows, Files map[string]string
	// Claims are those by which an app knows the administrator.
	Claims struct{ Iss, Sub, Email string }
	// Keys are those that the provider signs with, and Upload is a file in the file manager.
	Keys, Upload string
}

// A growth is a platform that is served first.
type growth struct {
	*platform
	// registryCA is a file with the certificate of the lab's CA.
	registryCA string
}

func TestReleaseAServerGrowsIntoTheCluster(t *testing.T) {
	ctx := t.Context()
	l, err := lab.StartHome(ctx, os.Stderr)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	l.SkipRetryDelays()
	g := newGrowth(t, l)
	g.succeed(t, "serve", "--detach")
	g.trustServersCA(t)
	g.leaveMarkers(t)

	t.Log("The server backs up to the bucket, and the cluster is made from the same secrets.")
	must(t, g.write(growingYAML+onTheServer+forGrowing))
	for name, value := range map[string]string{"KEY_ID": bucketKeyID, "KEY": bucketKey} {
		_, err := g.run(ctx, value, g.croft, "secrets", "set", name, "--server")
		must(t, err)
	}
	g.succeed(t, "serve", "--detach")
	g.succeed(t, "backup", "now", "--server")
	must(t, g.write(growingYAML+inTheCluster+forGrowing))
	if output := g.succeed(t, "render"); strings.Contains(output, "issuer") {
		t.Errorf("the issuer stays, and yet the render says:\n%s", output)
	}
	must(t, g.push(ctx, growingYAML+inTheCluster+forGrowing))
	_, err = g.Core.Run(ctx, "sh", "-ec", makeHostFolders)
	must(t, err)
	before := g.possessionsOnServer(t)
	must(t, g.prepareNodes(ctx))
	must(t, g.bootstrap(ctx, internal("status")))

	t.Log("The cluster's own empty snapshots do not win, and the server's last backup is younger than the cluster.")
	g.succeed(t, "backup", "now", "ledger", "--cluster")
	restore := []string{"backup", "restore", "--all", "--cluster", "--yes"}
	must(t, g.try(ctx, restore...).shows(2, "this cluster's own", "--snapshot all-", "the server's last backup"))
	g.succeed(t, "backup", "take-over", "--server", "--yes")
	g.serverSQL(t, "ledger", "UPDATE marker SET body = 'last words'")
	before.Rows["ledger"] = strings.Replace(before.Rows["ledger"], "first words", "last words", 1)
	set := regexp.MustCompile(`all-\d+-\d+`).FindString(g.succeed(t, "backup", "now", "--server"))
	g.succeed(t, "down", "--server")

	must(t, g.try(ctx, restore...).shows(0, "the database of dex", "the folder scans", "in the set "+set, "Restored"))
	eventually(t, "a healthy status", func(ctx context.Context) error {
		return g.try(ctx, "status", "--cluster").shows(0)
	})
	must(t, differs(before, g.possessionsInCluster(t)))
	_, err = g.Exec(ctx, "scanner", "deployment/scanner", "touch", "/scans/marks/page", "/inbox/marks/new")
	must(t, err)
	_, err = g.Exec(ctx, "copyparty", "deployment/copyparty", "sh", "-ec", "echo more >>/files/upload.txt; >/files/new")
	must(t, err)
}

func newGrowth(t *testing.T, l *lab.Lab) growth {
	t.Helper()
	ctx := t.Context()
	p, err := newCheckout(ctx, l, "grown", growingYAML+onTheServer, nil)
	must(t, err)
	// The workstation has no way to the registries of programs.
	var pins []plan.Program
	for _, pin := range []string{"copyparty", "dex", "gatus", "oauth2-proxy", "podman", "postgres", "traefik"} {
		pins = append(pins, plan.Program{Pin: pin})
	}
	for _, result := range (programs.Cache{Dir: p.cache}).Obtain(ctx, pins, nil) {
		must(t, result.Err)
	}
	g := growth{p, filepath.Join(operatorDir, "registry.crt")}
	_, certificate, err := l.RegistryAccess()
	must(t, err)
	_, err = l.Workstation.Run(ctx, "sh", "-ec", becomeServer)
	must(t, errors.Join(err,
		os.WriteFile(g.registryCA, []byte(certificate), 0o644),
		os.Chmod(operatorDir, 0o711), // the programs' user runs croft too
		p.publishEcho(ctx, "echo:1.0"),
		l.ServeBucket(ctx, filepath.Join(operatorDir, "buckets", "grown"), bucketKeyID, bucketKey)))
	return g
}

// succeed runs a croft that has to succeed, and returns what it prints.
func (g growth) succeed(t *testing.T, args ...string) string {
	t.Helper()
	cmd := g.command(t.Context(), args...)
	cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+g.registryCA)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("croft %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// trustServersCA is all that the visitors ever trust.
func (g growth) trustServersCA(t *testing.T) {
	t.Helper()
	g.roots.AppendCertsFromPEM([]byte(g.succeed(t, "secrets", "get", "ca/certificate", "--server")))
}

func (g growth) serverSQL(t *testing.T, tenant, statement string) string {
	t.Helper()
	return g.succeed(t, "exec", "--server", "postgres", "psql", "-qAt", "-v", "ON_ERROR_STOP=1", "-d", tenant,
		"-c", "SET ROLE "+tenant, "-c", statement)
}

func (g growth) leaveMarkers(t *testing.T) {
	t.Helper()
	for _, tenant := range tenants {
		g.serverSQL(t, tenant, "CREATE TABLE marker AS SELECT 'first words' AS body")
	}
	for app, script := range markerFiles {
		g.succeed(t, "exec", "--server", app, "sh", "-ec", script)
	}
	// The file manager is a process on a server, under another user than in its pod.
	_, err := g.Workstation.Run(t.Context(), "sh", "-ec", `cd /var/lib/croft/server/data/copyparty/files
		echo uploaded >upload.txt; chmod 600 upload.txt; chown --reference=. upload.txt`)
	must(t, err)
}

func (g growth) possessionsOnServer(t *testing.T) possessions {
	t.Helper()
	found := g.possessionsOf(t, g.visitor(g.Core.Network, serverAddress),
		func(tenant, statement string) string { return g.serverSQL(t, tenant, statement) },
		func(app, script string) string { return g.succeed(t, "exec", "--server", app, "sh", "-ec", script) })
	// What is compared with the cluster's must be something.
	all := outcome{output: strings.Join([]string{
		found.Rows["dex"], found.Files["ledger"], found.Files["scanner"], found.Keys, found.Upload,
		fmt.Sprintf("%+v", found.Claims),
	}, "\n")}
	must(t, all.shows(0, "first words|dex|C|C.UTF-8", "/data/marks 999:999", "1000:1001 1000:1001", "33:33 664",
		"/scans/marks/page 1000:1000", "sent",
		"Iss:https://auth.example.com Sub:Cg", `"kid":`, "uploaded"))
	return found
}

func (g growth) possessionsInCluster(t *testing.T) possessions {
	t.Helper()
	checked := func(output string, err error) string {
		must(t, err)
		return output
	}
	ctx := t.Context()
	return g.possessionsOf(t, g.visitor(g.Workstation.Network, g.Core.Mesh),
		func(tenant, statement string) string { return checked(g.psql(ctx, tenant, tenant, statement)) },
		func(app, script string) string {
			return checked(g.Exec(ctx, app, "deployment/"+app, "sh", "-ec", script))
		})
}

func (g growth) possessionsOf(t *testing.T, v *visitor, sql, shell func(in, text string) string) possessions {
	t.Helper()
	const markerRow = `SELECT body, tableowner, datcollate, datctype FROM marker, pg_tables, pg_database
		WHERE tablename = 'marker' AND datname = current_database()`
	found := possessions{Rows: map[string]string{}, Files: map[string]string{}}
	for _, tenant := range tenants {
		found.Rows[tenant] = strings.TrimSpace(sql(tenant, markerRow))
	}
	for app := range markerFiles {
		found.Files[app] = shell(app, listMarkerFiles)
	}
	claims := g.signIn(t, v, "admin", edge("scanner")+"/oidc/start").body
	must(t, json.Unmarshal([]byte(claims), &found.Claims))
	found.Upload = g.signIn(t, v, "admin", internal("files")+"/upload.txt").body
	keys, err := v.get(t.Context(), edge("auth")+"/keys")
	must(t, err)
	found.Keys = keys.body
	return found
}
