package ops

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime/metrics"
	"testing"
)

// processSettings are all that the offline guard changes.
type processSettings struct {
	path      string
	stderr    *os.File
	logger    io.Writer
	transport http.RoundTripper
	gcPercent uint64
}

func currentSettings() processSettings {
	gc := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(gc)
	return processSettings{os.Getenv("PATH"), os.Stderr, log.Writer(), http.DefaultTransport, gc[0].Value.Uint64()}
}

func TestBuildHasNoNetworkAndNoPrograms(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	before := currentSettings()
	var during processSettings
	_, err := buildOffline(t.Context(), func() (any, error) {
		during = currentSettings()
		response, err := http.Get(server.URL)
		if err != nil {
			return nil, err
		}
		return nil, response.Body.Close()
	})
	if !errors.Is(err, errOffline) {
		t.Errorf("a request ends with %v", err)
	}
	if during.path != "" || during.stderr == before.stderr || during.logger != io.Discard {
		t.Errorf("the build ran with %+v", during)
	}
	if after := currentSettings(); after != before {
		t.Errorf("the process had %+v, and is left with %+v", before, after)
	}
}

// startBuild returns once a build is under the guard. The build ends with finish, which waits for it.
func startBuild(t *testing.T) (finish func()) {
	t.Helper()
	started, release, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		_, err := buildOffline(t.Context(), func() (any, error) {
			close(started)
			<-release
			return nil, nil
		})
		ended <- err
	}()
	<-started
	return func() {
		close(release)
		must(t, <-ended)
	}
}

func TestGuardLastsUntilTheLastBuildEnds(t *testing.T) {
	before := currentSettings()
	finishFirst := startBuild(t)
	guarded := currentSettings()
	finishSecond := startBuild(t)
	finishFirst()
	if now := currentSettings(); now != guarded {
		t.Errorf("the second build is left with %+v", now)
	}
	finishSecond()
	if after := currentSettings(); after != before {
		t.Errorf("the process had %+v, and is left with %+v", before, after)
	}
}

func TestNothingIsBuiltAfterAnInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := buildOffline(ctx, func() (any, error) { return nil, errors.New("it was built") })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("error %v", err)
	}
}
