package e2e

import (
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	builtin "github.com/croft/croft/internal/platform"
)

func TestAPinnedDigestReachesTheTree(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	image := server.Listener.Addr().String() + "/notes:1.0"
	push := func() string {
		content, err := random.Image(16, 1)
		must(t, err)
		tag, err := name.NewTag(image)
		must(t, err)
		must(t, remote.Write(tag, content))
		digest, err := content.Digest()
		must(t, err)
		return digest.String()
	}

	// With the platform's own components off, the only registry to ask is the test's.
	p := makePlatform(t, "small")
	const off = ": {enabled: false}\n"
	p.Edit("  copyparty"+off, "  "+strings.Join(builtin.Names(), off+"  ")+off)
	p.Edit("  notes:\n", "  notes:\n    image: "+image+"\n    expose: none\n")
	p.Edit("    database: true\n", "")
	p.Edit("      DATABASE_URL: ((database.url))\n", "")
	p.Croft("init")
	deployment := func() string {
		p.Croft("render")
		content, err := os.ReadFile(filepath.Join(p.Dir, "nodes/core.k8s/notes/app/deployment-notes.yaml"))
		must(t, err)
		return string(content)
	}
	contains(t, deployment(), "image: "+image+"\n")

	first := push()
	contains(t, p.Croft("pin"), first)
	if r := p.Try("", "render", "--check"); r.Code != 1 {
		t.Errorf("after pin the tree is not stale: %+v", r)
	}
	second := push()
	p.Croft("pin")
	contains(t, deployment(), "image: "+image+"@"+first+"\n")
	p.Croft("pin", "--update")
	contains(t, deployment(), "image: "+image+"@"+second+"\n")
}
