//go:build linux && full && release

package images

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// entryData says what becomes of the data that using an entry has left: what happens before the backup, if anything,
// how it is then lost, and how to tell that it is back.
var entryData = map[string]struct{ prepare, lose, expect func(*platform) }{
	"gitea":     {pushToGitea, loseGiteaData, expectGiteaData},
	"miniflux":  {nil, loseMinifluxData, expectMinifluxData},
	"mosquitto": {saveMosquittoData, loseMosquittoData, expectMosquittoData},
	"ntfy":      {nil, loseNtfyData, expectNtfyData},
}

func TestReleaseTheCataloguesAppsComeBackFromABackup(t *testing.T) {
	p, names := startTriedEntries(t)
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			p := p.in(t)
			data, found := entryData[name]
			if !found {
				t.Fatal("entryData has nothing for this entry")
			}
			triedEntries[name].use(p)
			if data.prepare != nil {
				data.prepare(p)
			}
			p.Croft("backup", "now", name)
			data.lose(p)
			p.Croft("backup", "restore", name, "--yes")
			p.AwaitHealthy()
			data.expect(p)
		})
	}
}

// pushToGitea turns SSH on as the entry's comment says, but under another number, since other tests expect 2222.
func pushToGitea(p *platform) {
	p.Edit("# expose: internal", "expose: internal\n        published: 2223")
	p.upAll()
	words := strings.Fields(p.shell("gitea", "gitea admin user generate-access-token -u alice -t keys --raw"))
	checkPushOverSSH(p, p.signIn("gitea"), words[len(words)-1])
}

func loseGiteaData(p *platform) {
	p.shell("gitea", "gitea admin user delete --username bob && rm -r /var/lib/gitea/data/gitea-repositories/alice")
}

func expectGiteaData(p *platform) {
	v, site := p.signIn("gitea"), p.URL("gitea")
	contains(p.TB, v.Expect(http.StatusOK, site+"/alice/garden/raw/branch/main/sown").Body, "radishes")
	v.Expect(http.StatusOK, site+"/bob")
}

func loseMinifluxData(p *platform) {
	p.Croft("exec", "postgres", "psql", "miniflux", "-c", "DELETE FROM users WHERE username = 'bob'")
}

func expectMinifluxData(p *platform) {
	contains(p.TB, p.signIn("miniflux").Expect(http.StatusOK, p.URL("miniflux")+"/users").Body, "bob")
}

func saveMosquittoData(p *platform) {
	// The signal has it save now what it would within five minutes.
	p.shell("mosquitto", "kill -USR1 $(pidof mosquitto)")
	eventually(p.TB, "the message is saved", func() error {
		saved, err := os.ReadFile(filepath.Join(p.volume("mosquitto", "data"), "mosquitto.db"))
		return errors.Join(err, differs(true, strings.Contains(string(saved), "it rains")))
	})
}

func loseMosquittoData(p *platform) {
	p.mqttAtHome("mosquitto_pub", "--retain", "-q", "1", "-m", "it snows")
}

func loseNtfyData(p *platform) {
	must(p.TB, differs(http.StatusOK, p.Visitor().Send(http.MethodPost, p.ntfyAsAlice()+"/garden", "it snows")))
}
