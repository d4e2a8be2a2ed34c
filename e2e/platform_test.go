package e2e

import (
	"sync"
	"testing"

	"github.com/croft/croft/e2e/testbed"
)

// A platform is the testbed's, with the methods that only these tests need.
type platform struct {
	testbed.Platform
}

// newPlatform makes a platform that is purged when the test ends.
func newPlatform(tb testing.TB, name string) *platform {
	tb.Helper()
	p := makePlatform(tb, name)
	p.PurgeAfterTest()
	return p
}

// makePlatform makes a platform from a file in testdata/platforms, or with no croft.yaml if the name is empty.
func makePlatform(tb testing.TB, name string) *platform {
	tb.Helper()
	return &platform{workspace.NewPlatform(tb, name)}
}

// The shared platform's supplied secrets.
const (
	oddSecret   = `s3cret $X ${X} $$ {{ x }} "double" 'single' back\slash ((url)) #hash: é`
	tokenSecret = "token-%{HOME}-$HOME"
)

var (
	sharedOnce     sync.Once
	sharedPlatform *platform
)

// shared returns the platform of testdata/platforms/shared.yaml, running.
func shared(t *testing.T) *platform {
	t.Helper()
	sharedOnce.Do(func() {
		p := makePlatform(t, "shared")
		atExit = append(atExit, func() { _ = p.Command("down", "--purge", "--yes").Run() })
		p.SetSecret("ODD", oddSecret)
		p.SetSecret("TOKEN", tokenSecret)
		p.Env = []string{"INHERITED=from the shell"}
		p.Up()
		sharedPlatform = p
	})
	if sharedPlatform == nil {
		t.Fatal("the shared platform did not start")
	}
	p := *sharedPlatform
	p.TB = t
	return &p
}
