//go:build linux && full && release

package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/croft/croft/e2e/lab"
	"github.com/croft/croft/e2e/ntfy"
	"github.com/croft/croft/e2e/realapps"
	"github.com/croft/croft/e2e/testbed"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

// ownApps follow the starter's Miniflux. GUEST stands for the ids of the box's other user.
const ownApps = `  notes:
    image: registry.example.com/echo:1.0
    user: 0
    port: 8080
    health: /health
    database: true
    env: {DATABASE_URL: ((database.url))}
    volumes: {data: {path: /data}}
    jobs:
      count: {schedule: "30 4 * * *", command: [wc, -c, /data/marker]}
  photos:
    image: registry.example.com/echo:1.0
    user: "GUEST"
    port: 8080
    health: /health
    volumes: {pictures: {path: /pictures, host: /srv/photos, backup: true}}
`

const (
	// mountDisk mounts the backups' disk, whose files are in diskDir.
	mountDisk = `sudo mkdir -p /mnt/usb && echo '` + diskDir + ` /mnt/usb none bind' | sudo tee -a /etc/fstab &&
		sudo mount /mnt/usb`
	diskDir    = "/srv/usb"
	makePhotos = "sudo install -d -o guest -g guest /srv/photos"
	// listOwners prints the owner and the mode of each marker.
	listOwners = `sudo croft exec notes stat -c '%n %u:%g %a' /data/marker /data/private /data/private/letter &&
		stat -c '%n %U:%G %a' /srv/photos /srv/photos/cat`
)

// alertPatience is much more than a rule's delay and the notifier's together.
const alertPatience = 10 * time.Minute

// A newcomer is kim with the manual, a box, and a phone.
type newcomer struct {
	*box
	acme  *lab.ACME
	phone *ntfy.Server
}

// TestReleaseANewUserFollowsTheManual goes through serve.md, alerts.md, backups.md and recovery.md. Most steps can fail
// without ending it, since it takes many minutes.
func TestReleaseANewUserFollowsTheManual(t *testing.T) {
	n := newNewcomer(t)
	if !n.step("install", n.install) || !n.step("write markers", n.writeMarkers) {
		return
	}
	n.step("see that the safety nets hold", n.checkSafetyNets)

	// An alert takes minutes to come, and to end. The commands are tried meanwhile.
	frozen := n.console("pgrep --uid guest --exact croft-echo")
	n.console("kill -STOP " + frozen)
	n.step("look around", n.lookAround)
	n.step("fetch files", n.fetchFiles)
	n.step("hear of the stopped app", n.hearOfStoppedApp)
	n.console("kill -CONT " + frozen)
	n.AwaitHealthy()
	n.step("restore an app", n.restoreAnApp)
	n.step("rotate secrets and sign out", n.rotateAndSignOut)
	n.step("fail an upgrade and roll it back", n.failAnUpgrade)
	n.step("remove an app with its data and its image", n.removeAnApp)
	n.step("hear of its return", n.hearOfReturn)

	if n.step("recover on a wiped machine", n.recoverFromNothing) {
		n.step("take over", n.takeOver)
	}
}

func newNewcomer(t *testing.T) *newcomer {
	t.Helper()
	cache, quietly := programs.Cache{Dir: workspace.Cache}, func(programs.Event) {}
	pin := plan.Program{Pin: "miniflux"}
	miniflux := cache.Obtain(t.Context(), []plan.Program{pin}, quietly)[pin]
	must(t, miniflux.Err)
	layer := realapps.PackOnce(func(l *realapps.Layer) { l.Install(filepath.Join(miniflux.Bin, "miniflux")) })
	image, err := realapps.NewImage(layer, v1.Config{User: "65534", Cmd: []string{"/usr/local/bin/miniflux"}})
	must(t, err)
	program, err := ntfy.Obtain(t.Context(), cache, quietly)
	must(t, err)

	n := &newcomer{box: newBox(t)}
	n.publish("miniflux/miniflux:2.3.5", image)
	n.acme, err = n.lab.StartACME(t.Context(), "example.com")
	must(t, err)
	n.phone = ntfy.Start(t, program, ntfy.Options{
		Address: privateClient + ":2586", Wrapper: n.lab.Workstation.Wrapper(),
		Client: &http.Client{Transport: &http.Transport{DialContext: n.lab.Workstation.DialContext}},
	})
	return n
}

// step runs a subtest in which the box reports its failures, and says whether that got to its end.
func (n *newcomer) step(name string, run func(*testing.T)) (finished bool) {
	whole := n.TB.(*testing.T)
	defer func() { n.TB = whole }()
	whole.Run(name, func(t *testing.T) {
		n.TB = t
		run(t)
		finished = true
	})
	return finished
}

// enter has kim run a command, which must succeed and say all that is wanted. The log reads as kim's terminal would.
func (n *newcomer) enter(script string, wanted ...string) string {
	n.TB.Helper()
	output, err := n.tryShell(script)
	n.TB.Logf("$ %s\n%s", script, output)
	if err != nil {
		n.TB.Errorf("that has failed: %v", errors.Unwrap(err))
	}
	contains(n.TB, output, wanted...)
	return output
}

// enterInVain is enter for a command that must fail.
func (n *newcomer) enterInVain(script string, wanted ...string) {
	n.TB.Helper()
	output, err := n.tryShell(script)
	n.TB.Logf("$ %s\n%s", script, output)
	if err == nil {
		n.TB.Error("that has succeeded")
	}
	contains(n.TB, output, wanted...)
}

// browser returns a new one on the workstation, which trusts Pebble alone.
func (n *newcomer) browser() *testbed.Visitor {
	n.TB.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(n.acme.Roots))
	jar, err := cookiejar.New(nil)
	must(n.TB, err)
	return &testbed.Visitor{TB: n.TB, Jar: jar, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, DialContext: n.dialAsMember, DisableKeepAlives: true,
	}}
}

// signedIn returns a browser that has passed the login, and has been shown the home page.
func (n *newcomer) signedIn() *testbed.Visitor {
	n.TB.Helper()
	v := n.browser()
	if r := n.SignIn(v, "admin", urlOf("home")); r.Status != http.StatusOK || r.URL.Host != "home.in.example.com" {
		n.TB.Fatalf("admin signed in and got %d at %s: %s", r.Status, r.URL, r.Body)
	}
	return v
}

func (n *newcomer) install(t *testing.T) {
	t.Helper()
	n.shell("sudo mkdir " + diskDir)
	n.shell(mountDisk + " && " + makePhotos)
	n.enter("croft init --server --domain example.com --email admin@example.com --address "+n.lab.Core.Mesh,
		"*.in.example.com", n.lab.Core.Mesh)
	n.Edit("# backup:\n#   repository:", "backup:\n  repository:")
	n.Edit("# monitoring:\n#   alerts:\n#     ntfy:", "monitoring:\n  alerts:\n    ntfy:")
	n.Edit("# certificates: {email: admin@example.com, dns: cloudflare}\n", fmt.Sprintf(`certificates:
  email: admin@example.com
  server: %s
  dns: rfc2136
  rfc2136: {nameserver: %q, keyName: %s}
  resolvers: %[2]q
  roots: %[4]q
  serverRoots: %q
`, n.acme.Directory, n.acme.Nameserver, n.acme.KeyName, n.acme.Roots, n.acme.ServerRoots))
	n.Edit("docker.io/", lab.Registry+"/")
	n.Edit("", strings.Replace(ownApps, "GUEST", n.shell("echo $(id -u guest):$(id -g guest)"), 1))

	n.enterInVain(install, "NTFY_URL", "TSIG_SECRET", "secrets set")
	n.shell("test ! -e /etc/croft")
	n.enter("echo " + quote(n.phone.URL("alerts")) + " | croft secrets set NTFY_URL --server")
	n.enter("echo " + quote(n.acme.Key) + " | sudo croft secrets set TSIG_SECRET --server")
	welcome := n.enter(install, "The platform is up.", urlOf("home"), "admin@example.com")
	contains(t, welcome, n.shell("croft secrets get users/admin --server"))
	n.AwaitHealthy()
	n.enter("croft secrets list", "users/admin", "NTFY_URL")
	n.signedIn()

	t.Log("An outsider is shown the public host under Pebble's certificate too, and no private one.")
	outsider := n.browser()
	outsider.Transport.DialContext = n.dialAsOutsider
	outsider.Expect(http.StatusOK, "https://auth.example.com/.well-known/openid-configuration")
	r, err := testbed.Send(outsider.Client(), outsider.Request(http.MethodGet, urlOf("home"), nil))
	if err == nil && r.Status != http.StatusNotFound {
		t.Errorf("the home page answers an outsider with %d", r.Status)
	}
}

func (n *newcomer) writeMarkers(t *testing.T) {
	t.Helper()
	admin := n.signedIn()
	writeMarkers(admin)
	errand(admin, "photos", "write", "/pictures/cat", "a cat")
	n.enter(`sudo croft exec notes sh -ec 'mkdir -m 750 /data/private; echo a letter >/data/private/letter
		chown 123:456 /data/private/letter; chown 7:8 /data/private'`)
	// Miniflux makes its user at the first visit.
	must(t, differs(http.StatusOK, admin.Follow(admin.Request(http.MethodGet, urlOf("reader"), nil)).Status))
	n.enter(`sudo croft exec postgres psql --dbname reader \
		--command "insert into categories (user_id, title) select id, 'Gardening' from users"`, "INSERT 0 1")
	n.checkMarkers()
}

func (n *newcomer) checkMarkers() {
	n.TB.Helper()
	admin := n.signedIn()
	awaitMarkers(admin)
	must(n.TB, differs("a cat", errand(admin, "photos", "read", "/pictures/cat", "")))
	admin.Follow(admin.Request(http.MethodGet, urlOf("reader"), nil))
	contains(n.TB, admin.Expect(http.StatusOK, urlOf("reader")+"/categories").Body, "Gardening")
	n.enter(listOwners, "/data/marker 0:0 600", "/data/private 7:8 750", "/data/private/letter 123:456 644",
		"/srv/photos guest:guest 755", "/srv/photos/cat guest:guest 600")
}

func (n *newcomer) checkSafetyNets(t *testing.T) {
	t.Helper()
	n.enter("sudo croft backup now --server && sudo croft backup drill --server", "reader", "notes", "photos")
	n.enter("sudo croft alerts test --server", "ntfy", "sent")
	n.awaitMessage("Test alert on example")
	if status := n.enter("sudo croft status", "Last good backup"); strings.Contains(status, "none yet") {
		t.Error("the status knows of no backup, or of no drill")
	}
	for _, job := range []string{"upkeep", "backup", "expire", "drill", "repository"} {
		n.enter("sudo croft run --server croft " + job)
	}
	n.enter("sudo croft logs croft.backup --server", "Made the set")
	n.enter(serve+" --dry-run", "Nothing would start")
}

func (n *newcomer) lookAround(*testing.T) {
	n.enter("sudo croft logs reader --server -n 200", "Starting HTTP server")
	n.enter("sudo croft exec --server reader miniflux -version")
	n.enter("sudo croft run --server notes count", "6 /data/marker")
}

func (n *newcomer) fetchFiles(t *testing.T) {
	t.Helper()
	n.enter("sudo croft backup list --server", "notes", "photos")
	n.enter("sudo croft backup files notes --server", "data/private")
	n.enter("sudo croft backup get photos pictures/cat --to ../fetched --server")
	n.enter("sudo croft backup get notes data/private --to ../fetched --server")
	n.enter("cd ../fetched && cat cat private/letter", "a cat", "a letter")
	must(t, differs("", n.shell("find . ../fetched ! -user kim")))
}

func (n *newcomer) restoreAnApp(*testing.T) {
	admin := n.signedIn()
	errand(admin, "notes", "write", "/data/marker", "a mistake")
	errand(admin, "notes", "sql", "$DATABASE_URL", "delete from marker")
	n.enter("sudo croft backup restore notes --server --yes", "sudo croft backup discard --server")
	awaitMarkers(admin)
	n.enter("sudo croft backup discard --server --yes")
}

// awaitMessage returns the first that the phone has been sent with a title.
func (n *newcomer) awaitMessage(title string) ntfy.Message {
	n.TB.Helper()
	for deadline := time.Now().Add(alertPatience); ; time.Sleep(time.Second) {
		messages := n.phone.Messages("alerts")
		if i := slices.IndexFunc(messages, func(m ntfy.Message) bool { return m.Title == title }); i >= 0 {
			n.TB.Logf("The phone shows:\n%s\n%s", title, messages[i].Message)
			return messages[i]
		}
		if time.Now().After(deadline) {
			n.TB.Fatalf("the phone has no %q among %+v", title, messages)
		}
	}
}

func (n *newcomer) hearOfStoppedApp(t *testing.T) {
	t.Helper()
	contains(t, n.awaitMessage("App down on example").Message, "photos is down (since ", "croft logs photos --server")
	n.enterInVain("sudo croft status --server", "App down")
}

func (n *newcomer) hearOfReturn(t *testing.T) {
	t.Helper()
	contains(t, n.awaitMessage("Over: App down on example").Message, "Over: photos is down (from ")
	var titles []string
	for _, message := range n.phone.Messages("alerts") {
		titles = append(titles, message.Title)
	}
	must(t, differs([]string{"Test alert on example", "App down on example", "Over: App down on example"}, titles))
}

func (n *newcomer) rotateAndSignOut(t *testing.T) {
	t.Helper()
	before := n.Secret("database/notes")
	n.enter("sudo croft secrets rotate database/notes --server", "notes")
	if n.Secret("database/notes") == before {
		t.Error("the database's password is the same")
	}
	admin := n.signedIn()
	awaitMarkers(admin)
	n.enter("sudo croft users sign-out --server")
	admin.Expect(http.StatusFound, urlOf("notes"))
	n.signedIn()
	must(t, differs("", n.shell("find . ! -user kim")))
}

func (n *newcomer) failAnUpgrade(t *testing.T) {
	t.Helper()
	broken, err := realapps.NewImage(echoLayer, v1.Config{
		Entrypoint: []string{"sh", "-c", "echo half migrated >/data/marker; echo the migration has failed; exit 1"},
	})
	must(t, err)
	n.publish("echo:2.0", broken)
	served := n.Read("croft.yaml")
	n.Edit("echo:1.0", "echo:2.0")
	n.enter(serve+" --dry-run", "notes", "echo:2.0")
	n.enterInVain(serve, "sudo croft rollback notes")
	n.enter("sudo croft logs notes --server -n 20", "the migration has failed")
	n.enter("sudo croft rollback notes --yes", "Rolled notes back.")
	must(t, differs(served, n.Read("croft.yaml")))
	n.checkMarkers()
	n.enter(serve, "Nothing has changed")
}

func (n *newcomer) removeAnApp(t *testing.T) {
	t.Helper()
	const trial = "  trial: {image: registry.example.com/trial:1.0, port: 8080, database: true, " +
		"volumes: {data: {path: /data}}}\n"
	n.publish("trial:1.0", echoImage(t, "trial"))
	n.Edit("", trial)
	n.enter(serve, urlOf("trial"))
	errand(n.signedIn(), "trial", "write", "/data/draft", "a draft")
	n.Edit(trial, "")
	n.enter(serve, "trial")
	n.enter("sudo croft data list --server", "trial")
	n.enter("sudo croft data delete trial --server --yes")
	if left := n.enter("sudo croft data list --server"); strings.Contains(left, "trial") {
		t.Error("its data is still there")
	}
	n.enter("sudo croft images prune --server", "Removed registry.example.com/trial:1.0")
}

func (n *newcomer) recoverFromNothing(t *testing.T) {
	t.Helper()
	n.enter("sudo croft backup now --server")
	project, password := n.Read("croft.yaml"), n.Secret("users/admin")
	returnDisk, returnKey := n.takeAway(diskDir), n.takeAway(keyDir)
	n.wipe()
	returnDisk()
	returnKey()
	n.shell("test ! -e /srv/photos && test ! -e " + stateDir + " && ! id croft")
	n.shell("sudo chown kim: ~/.config && " + mountDisk)

	n.enter("sudo croft backup recover /mnt/usb/backups", "secrets.sops.yaml", "  sudo croft serve --install")
	must(t, differs(project, n.Read("croft.yaml")))
	must(t, differs("", n.shell("find . ! -user kim")))
	n.enterInVain(install, "/srv/photos", "sudo croft backup take-over --server")
	n.enter(makePhotos)
	n.AwaitHealthy()
	n.enter("sudo croft backup restore --all --server --yes")
	must(t, differs(password, n.Secret("users/admin")))
	n.checkMarkers()
}

func (n *newcomer) takeOver(t *testing.T) {
	t.Helper()
	n.enterInVain("sudo croft backup now --server", "sudo croft backup take-over --server")
	n.enterInVain("sudo croft alerts test --server", "take-over")
	n.enter("sudo croft backup take-over --server --yes")
	n.enter("sudo croft backup discard --server --yes")
	must(t, differs("cat", n.shell("ls -A /srv/photos")))
	n.enter("sudo croft backup now --server && sudo croft backup drill --server")
	sent := len(n.phone.Messages("alerts"))
	n.enter("sudo croft alerts test --server", "sent")
	must(t, differs(sent+1, len(n.phone.Messages("alerts"))))

	t.Log("After a reboot it has its disk, its certificates and its data.")
	n.reboot()
	n.awaitSSH()
	n.enter("sudo croft status")
	n.checkMarkers()
}
