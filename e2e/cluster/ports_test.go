//go:build full

package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/lab"
)

// resolvesNAS asks the name server at an address for the one name that dnsmasq knows.
func resolvesNAS(ctx context.Context, from lab.Network, protocol, server string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return from.DialContext(ctx, protocol, server+":53")
	}}
	addresses, err := resolver.LookupIP(ctx, "ip4", "nas.lan.")
	if err != nil {
		return err
	}
	return differs("192.168.1.20", addresses[0].String())
}

func (h household) checkDNS(t *testing.T) {
	t.Helper()
	for _, protocol := range []string{"udp", "tcp"} {
		eventually(t, "an answer over "+protocol, func(ctx context.Context) error {
			return resolvesNAS(ctx, h.Workstation.Network, protocol, h.Gate.Mesh)
		})
		if resolvesNAS(t.Context(), h.Outsider.Network, protocol, h.Gate.Public) == nil {
			t.Errorf("it answers an outsider over %s", protocol)
		}
	}
}

func (h household) checkMQTT(t *testing.T) {
	t.Helper()
	client := func(ctx context.Context, name string, args ...string) (string, error) {
		args = append(args, "--host", h.Core.Mesh, "--topic", "hall/light")
		return h.Workstation.Run(ctx, filepath.Join(h.programs.MosquittoBin, name), args...)
	}
	eventually(t, "a message is taken", func(ctx context.Context) error {
		_, err := client(ctx, "mosquitto_pub", "--retain", "--qos", "1", "--message", "on")
		return err
	})
	message, err := client(t.Context(), "mosquitto_sub", "-C", "1", "-W", "60")
	must(t, errors.Join(err, differs("on\n", message)))
	must(t, differs(false, connects(t.Context(), h.Outsider.Network, h.Gate.Public, 1883)))
}

// checkGitPush does all from the outsider, who reaches only the node that Gitea is not on.
func (h household) checkGitPush(t *testing.T) {
	t.Helper()
	ctx, v := t.Context(), h.outside()
	must(t, differs(h.Core.Name, h.pod(t, "forge").Spec.NodeName))
	const password = "robins-password"
	h.mustShell(t, "forge", "gitea admin user create --username robin --email robin@example.com "+
		"--must-change-password=false --password "+password)
	api, err := url.Parse(edge("forge") + "/api/v1")
	must(t, err)
	api.User = url.UserPassword("robin", password)
	await[struct{ Login string }](t, v, api.JoinPath("user").String())

	dir, err := h.TempDir()
	must(t, err)
	identity := filepath.Join(dir, "identity")
	_, keyErr := h.Outsider.Run(ctx, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", identity)
	publicKey, readErr := os.ReadFile(identity + ".pub")
	must(t, errors.Join(keyErr, readErr))
	for collection, fields := range map[string]map[string]string{
		"user/keys":  {"title": "laptop", "key": string(publicKey)},
		"user/repos": {"name": "garden"},
	} {
		request, err := json.Marshal(fields)
		must(t, err)
		added, err := v.send(ctx, http.MethodPost, api.JoinPath(collection).String(), string(request),
			http.Header{"Content-Type": {"application/json"}})
		must(t, err)
		if added.status != http.StatusCreated {
			t.Fatal(added.unexpected())
		}
	}

	const push = `cd "$0"
		export GIT_SSH_COMMAND="ssh -F none -i $0/identity -o UserKnownHostsFile=$0/known -o StrictHostKeyChecking=no"
		git init --initial-branch=main garden
		cd garden
		printf 'sow the beans' >plans
		git add plans
		git -c user.name=Robin -c user.email=robin@example.com commit --message Plan
		git push "ssh://git@$1:2222/robin/garden.git" main`
	_, err = h.Outsider.Run(ctx, "sh", "-ec", push, dir, h.Gate.Public)
	must(t, err)
	eventually(t, "the pushed file", func(ctx context.Context) error {
		file, err := v.get(ctx, api.JoinPath("repos/robin/garden/raw/plans").String()+"?ref=main")
		return errors.Join(err, differs("sow the beans", file.body))
	})
}

func (h household) checkHostNetwork(t *testing.T) {
	t.Helper()
	ctx := t.Context()
	if addresses := h.mustShell(t, "house", "ip address"); !strings.Contains(addresses, h.Gate.Public) {
		t.Errorf("it lacks the addresses of its node:\n%s", addresses)
	}
	got := await[report.Report](t, h.administrator(t), internal("house"))
	must(t, differs("admin", got.Header.Get("X-Auth-Request-Preferred-Username")))

	// It listens on the public address too, so only the firewall keeps others from going around the login.
	webPort := []string{"tcp/8123"}
	must(t, differs(webPort, answering(ctx, &h.Gate.Host, h.Gate.Public, webPort)))
	must(t, differs(nil, answering(ctx, h.Outsider, h.Gate.Public, webPort)))
	must(t, differs(nil, answering(ctx, h.Workstation, h.Gate.Mesh, webPort)))

	// The backends admit its node's address, which is that of the ingresses.
	const tryEach = `for callee in mqtt.mqtt:1883 site.site:8080 reader.reader:8080; do
		if nc -w 5 ${callee%:*}.svc.cluster.local ${callee#*:} -e true; then echo $callee; fi
	done`
	must(t, differs("mqtt.mqtt:1883", h.mustShell(t, "house", tryEach)))
}
