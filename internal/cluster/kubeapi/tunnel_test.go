package kubeapi

import (
	"context"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"
)

func TestAdviceFollowsAKubeconfigThatNeedsATunnel(t *testing.T) {
	refuse := func(context.Context, string, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }
	for host, want := range map[string]struct {
		read   string
		tunnel bool
	}{
		"127.0.0.1":   {"ssh SERVER sudo cat /etc/", true},
		"100.64.0.11": {"ssh 100.64.0.11 sudo sed s/127.0.0.1/100.64.0.11/ /etc/", false},
	} {
		client, err := New("test", &rest.Config{Host: "https://" + host + ":6443", Dial: refuse})
		if err != nil {
			t.Fatal(err)
		}
		if got := client.CopyCommand(); !strings.Contains(got, want.read) {
			t.Errorf("%s: got %s, want %s", host, got, want.read)
		}
		err = client.Send(t.Context(), http.MethodGet, "/version", nil, nil)
		if err == nil || strings.Contains(err.Error(), "ssh -N -L 6443:127.0.0.1:6443 SERVER") != want.tunnel {
			t.Errorf("%s: got %v", host, err)
		}
	}
}
