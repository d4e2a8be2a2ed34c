//go:build linux && full

package images

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/croft/croft/e2e/testbed"
)

// A triedEntry is an app of the catalogue whose program the tests run.
type triedEntry struct {
	// pack makes the image that takes the place of the project's own.
	pack func(testing.TB) v1.Image
	// use does what a person would, and leaves some data.
	use func(*platform)
}

var triedEntries = map[string]triedEntry{
	"gitea":     {rootlessGiteaImage, useGitea},
	"miniflux":  {minifluxImage, useMiniflux},
	"mosquitto": {mosquittoImage, useMosquitto},
	"ntfy":      {ntfyImage, useNtfy},
}

func TestFullTheCatalogueRunsWhatItSaysIsTested(t *testing.T) {
	t.Parallel()
	p, names := startTriedEntries(t)
	must(t, differs(names, p.entriesMarkedAsTested()))
	for _, name := range names {
		t.Run(name, func(t *testing.T) { triedEntries[name].use(p.in(t)) })
	}
}

// startTriedEntries adds each to one platform, whose administrator is alice, and changes nothing but their images.
func startTriedEntries(t *testing.T) (p *platform, names []string) {
	t.Helper()
	p, names = newPlatform(t, rootsMachine(t), "bare"), slices.Sorted(maps.Keys(triedEntries))
	p.Edit("users:\n", "users:\n  bob: {email: bob@example.com, groups: [users]}\n")
	for _, name := range names {
		p.Croft("add", name)
		image := regexp.MustCompile(`image: docker\.io/\S+`).FindString(p.Read("croft.yaml"))
		p.Edit(image, "image: "+p.registry.address()+"/"+name+":1.0")
		p.registry.push(t, name+":1.0", triedEntries[name].pack(t))
	}
	if output := p.upAll(); strings.Contains(output, "warning") {
		t.Errorf("up warns:\n%s", output)
	}
	return p, names
}

func (p *platform) entriesMarkedAsTested() (names []string) {
	p.TB.Helper()
	for row := range strings.Lines(p.Croft("add")) {
		if strings.Contains(row, "run by the tests") {
			names = append(names, strings.Fields(row)[0])
		}
	}
	return names
}

// expectOnlyAliceAdministers demands that an app is behind the login, and has an account for bob without that page.
func (p *platform) expectOnlyAliceAdministers(app, page string) {
	p.TB.Helper()
	p.Visitor().Expect(http.StatusFound, p.URL(app))
	bob := p.Visitor()
	must(p.TB, differs(http.StatusOK, p.SignIn(bob, "bob", p.URL(app)).Status))
	bob.Expect(http.StatusForbidden, p.URL(app)+page)
	contains(p.TB, p.signIn(app).Expect(http.StatusOK, p.URL(app)+page).Body, "bob")
}

func useGitea(p *platform) {
	checkGitea(p, p.signIn("gitea"))
	p.expectOnlyAliceAdministers("gitea", "/-/admin/users")
	direct := p.Direct("gitea", "http")
	p.Visitor().Expect(http.StatusSeeOther, direct+"/alice/garden")
	must(p.TB, differs(http.StatusForbidden, p.Visitor().Send(http.MethodPost, direct+"/user/sign_up", "")))
	must(p.TB, differs(0, len(p.Component("gitea").Published)))
}

func useMiniflux(p *platform) { p.expectOnlyAliceAdministers("miniflux", "/users") }

// mqtt runs one of Mosquitto's clients in the broker's container.
func (p *platform) mqtt(client string, args ...string) testbed.Result {
	p.TB.Helper()
	return p.Try("", slices.Concat([]string{"exec", "mosquitto", client, "-h", "127.0.0.1", "-t", "garden"}, args)...)
}

// mqttAtHome runs a client with the login that the entry names, until it succeeds.
func (p *platform) mqttAtHome(client string, args ...string) (output string) {
	p.TB.Helper()
	args = append(args, "-u", "home", "-P", p.Secret("random/mosquitto/PASSWORD"))
	eventually(p.TB, client+" succeeds", func() error {
		r := p.mqtt(client, args...)
		if output = r.Stdout; r.Code != 0 {
			return errors.New(r.Stderr)
		}
		return nil
	})
	return output
}

func useMosquitto(p *platform) {
	p.mqttAtHome("mosquitto_pub", "--retain", "-q", "1", "-m", "it rains")
	expectMosquittoData(p)
	contains(p.TB, p.mqtt("mosquitto_pub", "-m", "x").Stderr, "not authorised")
	contains(p.TB, p.mqtt("mosquitto_pub", "-m", "x", "-u", "home", "-P", "wrong").Stderr, "not authorised")
}

func expectMosquittoData(p *platform) {
	must(p.TB, differs("it rains\n", p.mqttAtHome("mosquitto_sub", "-C", "1", "-W", "10")))
}

// ntfyAs returns ntfy's URL with a login in it.
func (p *platform) ntfyAs(user, password string) string {
	p.TB.Helper()
	site, err := url.Parse(p.URL("ntfy"))
	must(p.TB, err)
	site.User = url.UserPassword(user, password)
	return site.String()
}

func (p *platform) ntfyAsAlice() string {
	p.TB.Helper()
	return p.ntfyAs("alice", p.Secret("random/ntfy/ADMIN_PASSWORD"))
}

func useNtfy(p *platform) {
	v, site := p.Visitor(), p.URL("ntfy")
	must(p.TB, differs(http.StatusOK, v.Send(http.MethodPost, p.ntfyAsAlice()+"/garden", "it rains")))
	expectNtfyData(p)
	v.Expect(http.StatusOK, site)
	v.Expect(http.StatusForbidden, site+"/garden/json?poll=1")
	must(p.TB, differs(http.StatusForbidden, v.Send(http.MethodPost, site+"/garden", "from a stranger")))
	signUp := v.Do(v.Request(http.MethodPost, site+"/v1/account", strings.NewReader(`{"username":"x","password":"y"}`)))
	contains(p.TB, signUp.Body, "signup not enabled")

	// The command in the entry's comments asks for a password, and does not hand out the administrator's.
	added := p.Try("his own\nhis own\n", "exec", "ntfy", "ntfy", "user", "add", "bob")
	must(p.TB, differs(0, added.Code))
	v.Expect(http.StatusOK, p.ntfyAs("bob", "his own")+"/v1/account")
}

func expectNtfyData(p *platform) {
	// With more than one message, the answer is no single value.
	var only struct{ Message string }
	messages := p.Visitor().Expect(http.StatusOK, p.ntfyAsAlice()+"/garden/json?poll=1")
	must(p.TB, json.Unmarshal([]byte(messages.Body), &only))
	must(p.TB, differs("it rains", only.Message))
}
