//go:build linux && (full || release)

package images

import (
	"path/filepath"
	"sync"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/croft/croft/e2e/realapps"
)

// newImage returns an image of busybox and one more layer.
func newImage(tb testing.TB, top func() (v1.Layer, error), config v1.Config) v1.Image {
	tb.Helper()
	image, err := realapps.NewImage(top, config)
	must(tb, err)
	return image
}

var (
	dnsmasqImage   = realApp(realapps.Programs.Dnsmasq)
	giteaImage     = realApp(realapps.Programs.Gitea)
	mariadbImage   = realApp(realapps.Programs.MariaDB)
	mosquittoImage = realApp(realapps.Programs.Mosquitto)
)

// realApp returns a function that packs an image on its first call.
func realApp(pack func(realapps.Programs) (v1.Image, error)) func(testing.TB) v1.Image {
	once := sync.OnceValues(func() (v1.Image, error) { return pack(supplies.RealApps) })
	return func(tb testing.TB) v1.Image {
		tb.Helper()
		image, err := once()
		must(tb, err)
		return image
	}
}

func rootlessGiteaImage(tb testing.TB) v1.Image {
	tb.Helper()
	image, err := realapps.AsRootlessGitea(giteaImage(tb))
	must(tb, err)
	return image
}

var ntfyLayer = realapps.PackOnce(func(l *realapps.Layer) { l.Install(supplies.Ntfy) })

func ntfyImage(tb testing.TB) v1.Image {
	tb.Helper()
	return newImage(tb, ntfyLayer, v1.Config{Entrypoint: []string{"ntfy"}})
}

var echoLayer = realapps.PackOnce(func(l *realapps.Layer) {
	l.Install(supplies.Workspace.Binary("croft-echo"))
})

// echoImage holds the echo app, with its version in the variable VERSION.
func echoImage(tb testing.TB, version string) v1.Image {
	tb.Helper()
	return newImage(tb, echoLayer, v1.Config{
		User:       "nobody",
		Entrypoint: []string{"croft-echo"},
		Cmd:        []string{"from-image"},
		Env:        []string{"ERRANDS=1", "LISTEN=:8080", "VERSION=" + version},
	})
}

var minifluxLayer = realapps.PackOnce(func(l *realapps.Layer) {
	l.Install(filepath.Join(supplies.Bin["miniflux"], "miniflux"))
})

func minifluxImage(tb testing.TB) v1.Image {
	tb.Helper()
	return newImage(tb, minifluxLayer, v1.Config{User: "65534", Cmd: []string{"/usr/local/bin/miniflux"}})
}

var valkeyLayer = realapps.PackOnce(func(l *realapps.Layer) {
	l.Install(filepath.Join(supplies.Bin["valkey"], "valkey-server"))
	l.Folder("/data", 0o750, 999)
})

func valkeyImage(tb testing.TB) v1.Image {
	tb.Helper()
	return newImage(tb, valkeyLayer, v1.Config{
		User:       "valkey",
		Entrypoint: []string{"valkey-server"},
		WorkingDir: "/data",
		Volumes:    map[string]struct{}{"/data": {}},
	})
}

var nginxLayer = realapps.PackOnce(func(l *realapps.Layer) {
	l.Install(filepath.Join(supplies.Bin["nginx"], "..", "sbin", "nginx"))
	l.Copy("/entrypoint.sh", "testdata/images/nginx.sh", 0o755)
	l.Copy("/etc/nginx/nginx.conf", "testdata/images/nginx.conf", 0o644)
	l.Folder("/var/cache/nginx", 0o700, 101)
})

// nginxImage starts as root, and its workers drop to the user nginx.
func nginxImage(tb testing.TB) v1.Image {
	tb.Helper()
	return newImage(tb, nginxLayer, v1.Config{
		Entrypoint: []string{"/entrypoint.sh"},
		Cmd:        []string{"nginx", "-p", "/", "-e", "stderr", "-g", "daemon off;"},
		StopSignal: "SIGQUIT",
	})
}
