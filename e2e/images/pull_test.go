//go:build linux && full

package images

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// forMainframes returns an image that says that it is built for s390x.
func forMainframes(t *testing.T) v1.Image {
	t.Helper()
	image := echoImage(t, "mainframe")
	config, err := image.ConfigFile()
	must(t, err)
	config.Architecture = "s390x"
	image, err = mutate.ConfigFile(image, config)
	must(t, err)
	return image
}

// indexOf returns an index that offers each image for its own architecture.
func indexOf(t *testing.T, images ...v1.Image) v1.ImageIndex {
	t.Helper()
	var entries []mutate.IndexAddendum
	for _, image := range images {
		config, err := image.ConfigFile()
		must(t, err)
		descriptor := v1.Descriptor{Platform: config.Platform()}
		entries = append(entries, mutate.IndexAddendum{Add: image, Descriptor: descriptor})
	}
	return mutate.AppendManifests(empty.Index, entries...)
}

// logIn writes what docker login would, into the folder that DOCKER_CONFIG names.
func (p *platform) logIn(r *registry, password string) {
	p.TB.Helper()
	auth := base64.StdEncoding.EncodeToString([]byte("robin:" + password))
	p.machine.write("docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, r.address(), auth))
	p.Env = append(p.Env, "DOCKER_CONFIG="+filepath.Join(p.machine.dir, "docker"))
}

func TestFullEachFailedPullSaysWhyAndTheRestRuns(t *testing.T) {
	t.Parallel()
	const password = "the registry's password"
	p, private := newPlatform(t, rootsMachine(t), "bare"), newRegistry(password)
	defer private.stop()
	private.push(t, "echo:1.0", echoImage(t, "private"))
	p.registry.push(t, "foreign:single", forMainframes(t))
	p.registry.push(t, "foreign:index", indexOf(t, forMainframes(t)))
	p.registry.push(t, "both:1.0", indexOf(t, forMainframes(t), echoImage(t, "native")))
	p.addApps(`  good: {image: REGISTRY/both:1.0, port: 8080}
  mistyped: {image: REGISTRY/echo:1.1, port: 8080}
  limited: {image: REGISTRY/` + limitedRepository + `:1.0, port: 8080}
  single: {image: REGISTRY/foreign:single, port: 8080}
  index: {image: REGISTRY/foreign:index, port: 8080}
  private: {image: ` + private.address() + `/echo:1.0, port: 8080}
`)
	p.logIn(private, "an old password")
	output := p.upOutput()
	contains(t, output, "both:1.0", "has no tag", "rate limit", "is built for", "refused")
	p.expectState("mistyped", "unavailable", "has no tag", "1.1")
	p.expectState("limited", "unavailable", "rate limit")
	p.expectState("single", "unavailable", "is built for", "s390x")
	p.expectState("index", "unavailable", "is built for", "s390x")
	p.expectState("private", "unavailable", "refused", "login")
	must(t, differs("native", p.Report("good").Env["VERSION"]))

	// The next up tries again.
	p.Edit(limitedRepository+":1.0", "echo:1.0")
	p.registry.push(t, "echo:1.1", echoImage(t, "1.1"))
	p.logIn(private, password)
	lines := watchCommandLines(func() { output = p.upOutput() })
	must(t, differs("1.1", p.Report("mistyped").Env["VERSION"]))
	must(t, differs("private", p.Report("private").Env["VERSION"]))
	if strings.Contains(output+p.Croft("logs", "-n", "-1")+strings.Join(lines, "\n"), password) {
		t.Error("the registry's password is in the output, a log or an argument list")
	}

	before := p.PIDs()
	p.Edit("both:1.0", "both:1.O")
	p.Refused("up --detach", "good runs as before", "has no tag")
	must(t, differs(before, p.PIDs()))
}

func TestFullImagesObeyTheLockAndAreKeptUntilPruned(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, usersMachine(t), "bare")
	image := p.registry.address() + "/notes:1.0"
	lock := func(digest string) { p.Write("croft.lock", "version: 1\nimages:\n  "+image+": "+digest+"\n") }
	expectVersion := func(want string) {
		t.Helper()
		p.upAll()
		must(t, differs(want, p.Report("notes").Env["VERSION"]))
	}
	first := p.registry.push(t, "notes:1.0", echoImage(t, "first"))
	second := p.registry.push(t, "notes:1.0", echoImage(t, "second"))
	p.addApps("  notes: {image: REGISTRY/notes:1.0, port: 8080}\n  tasks: {image: REGISTRY/echo:1.0, port: 8080}\n")
	lock(first)
	expectVersion("first")
	lock(second)
	expectVersion("second")

	requests := p.registry.requests("")
	p.Croft("down")
	lock(first)
	expectVersion("first")
	must(t, differs(requests, p.registry.requests("")))

	before := p.PIDs()
	contains(t, p.Croft("images", "prune"), "notes")
	must(t, differs(before, p.PIDs()))
	p.registry.stop()
	// While the platform is down, what croft.yaml names still counts as used.
	p.Croft("down")
	p.Croft("images", "prune")
	expectVersion("first")

	p.Croft("down")
	lock(second)
	p.Up()
	p.expectState("notes", "unavailable", p.registry.address())
	p.expectState("tasks", "ready")
}
