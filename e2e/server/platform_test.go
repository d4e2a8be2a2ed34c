//go:build linux && full

package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/croft/croft/e2e/realapps"
	"github.com/croft/croft/e2e/testbed"
)

const (
	install   = "sudo croft serve --install --yes"
	uninstall = "sudo croft serve --uninstall --yes"
	serve     = "sudo croft serve"
)

// withoutMonitoring leaves only the ingresses, the login and the database. It goes in croft.yaml before the apps.
const withoutMonitoring = `components:
  copyparty: {enabled: false}
  gatus: {enabled: false}
  glance: {enabled: false}
  grafana: {enabled: false}
  log-collector: {enabled: false}
  kube-state-metrics: {enabled: false}
  node-exporter: {enabled: false}
  victoria-logs: {enabled: false}
  victoria-metrics: {enabled: false}
  vmagent: {enabled: false}
`

// notesApp starts the apps, with an echo that has a database and a volume.
const notesApp = `apps:
  notes:
    image: registry.example.com/echo:1.0
    port: 8080
    health: /
    database: true
    env: {DATABASE_URL: ((database.url))}
    volumes: {data: {path: /data}}
`

// initServer has kim write a croft.yaml with croft init, and put other text in the place of its apps. Its user is
// admin.
func (b *box) initServer(rest string) {
	b.TB.Helper()
	b.shell(fmt.Sprintf("croft init --server --domain example.com --email admin@example.com --address %s --private %s",
		b.lab.Core.Mesh, privateClient))
	start, _, _ := strings.Cut(b.Read("croft.yaml"), "\napps:")
	b.Write("croft.yaml", start+"\n"+rest)
}

func (b *box) publish(reference string, image v1.Image) {
	b.TB.Helper()
	must(b.TB, b.lab.Publish(b.TB.Context(), reference, image))
}

var echoLayer = realapps.PackOnce(func(l *realapps.Layer) { l.Install(workspace.Binary("croft-echo")) })

// echoImage holds the echo app, with its version in the variable VERSION.
func echoImage(tb testing.TB, version string) v1.Image {
	tb.Helper()
	return echoImageAs(tb, version, "nobody")
}

func echoImageAs(tb testing.TB, version, user string) v1.Image {
	tb.Helper()
	image, err := realapps.NewImage(echoLayer, v1.Config{
		User: user, Entrypoint: []string{"croft-echo"},
		Env: []string{"ERRANDS=1", "LISTEN=:8080", "VERSION=" + version},
	})
	must(tb, err)
	return image
}

func urlOf(app string) string { return "https://" + app + ".in.example.com" }

// signIn returns a browser on the workstation with which admin has signed in at an app.
func (b *box) signIn(app string) *testbed.Visitor {
	b.TB.Helper()
	v := b.Visitor()
	if r := b.SignIn(v, "admin", urlOf(app)); r.Status != http.StatusOK {
		b.TB.Fatalf("admin signed in and got %d at %s: %s", r.Status, r.URL, r.Body)
	}
	return v
}

// tryErrand has an echo app run one of the errands in e2e/echo.
func tryErrand(v *testbed.Visitor, app, errand, object, body string) (string, error) {
	target := urlOf(app) + "/errand/" + errand + "?at=" + url.QueryEscape(object)
	r, err := testbed.Send(v.Client(), v.Request(http.MethodPost, target, strings.NewReader(body)))
	if err == nil && r.Status != http.StatusOK {
		err = fmt.Errorf("%s %s: %d %s", errand, object, r.Status, r.Body)
	}
	return strings.TrimSpace(r.Body), err
}

func errand(v *testbed.Visitor, app, errand, object, body string) string {
	v.TB.Helper()
	answer, err := tryErrand(v, app, errand, object, body)
	must(v.TB, err)
	return answer
}

// writeMarkers gives notes a file and a row.
func writeMarkers(v *testbed.Visitor) {
	v.TB.Helper()
	errand(v, "notes", "write", "/data/marker", "a file")
	errand(v, "notes", "sql", "$DATABASE_URL", "create table marker as select 'a row' as text")
}

// awaitMarkers waits until notes shows them, with no help from a command.
func awaitMarkers(v *testbed.Visitor) {
	v.TB.Helper()
	eventually(v.TB, "notes has its file and its row", func() error {
		file, err := tryErrand(v, "notes", "read", "/data/marker", "")
		if err != nil {
			return err
		}
		row, err := tryErrand(v, "notes", "sql", "$DATABASE_URL", "select text from marker")
		if err != nil {
			return err
		}
		return differs([]string{"a file", "a row"}, []string{file, row})
	})
}

// A dialer is [box.dialAsMember] or [box.dialAsOutsider].
type dialer func(ctx context.Context, network, address string) (net.Conn, error)

// openPorts tries every TCP port on which anything listens on the box, and returns those that answer.
func (b *box) openPorts(dial dialer) (open []int) {
	b.TB.Helper()
	var tries sync.WaitGroup
	var mu sync.Mutex
	for word := range strings.FieldsSeq(b.console(`ss -Hltn | awk '{ sub(/.*:/, "", $4); print $4 }' | sort -u`)) {
		port, err := strconv.Atoi(word)
		must(b.TB, err)
		tries.Go(func() {
			// The kernel answers for an open port at once, and a closed one never does.
			ctx, cancel := context.WithTimeout(b.TB.Context(), 3*time.Second)
			defer cancel()
			if conn, err := dial(ctx, "tcp", ":"+word); err == nil {
				conn.Close()
				mu.Lock()
				defer mu.Unlock()
				open = append(open, port)
			}
		})
	}
	tries.Wait()
	slices.Sort(open)
	return open
}

// listenOn stands for a program of the box's owner, which has a port on every address.
func (b *box) listenOn(port int) {
	b.TB.Helper()
	listener, err := b.lab.Core.Listen(fmt.Sprint(":", port))
	must(b.TB, err)
	b.TB.Cleanup(func() { _ = listener.Close() })
}

// connects reports whether one of the box's users can connect to an address from there.
func (b *box) connects(user, host string, port int) bool {
	b.TB.Helper()
	script := fmt.Sprintf(`setpriv --reuid=%s --regid=nogroup --clear-groups bash -c ': </dev/tcp/%s/%d'`,
		user, host, port)
	output, err := b.tryConsole(script)
	if err != nil && !strings.Contains(output, "Connection refused") {
		b.TB.Fatal(err)
	}
	return err == nil
}
