package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/internal/health"
)

func TestAnUpstreamIsReadyOnlyIfItsLastProbePassed(t *testing.T) {
	now := time.Now().Format(time.RFC3339)
	for _, c := range []struct {
		result, at string
		state      health.State
		reason     string
	}{
		{`"success": true, "status": 200`, now, health.Ready, ""},
		{`"success": false, "status": 503`, now, health.Failed, "answers 503"},
		{`"success": false, "errors": ["connection refused"]`, now, health.Failed, "connection refused"},
		{`"success": true`, "2020-01-01T00:00:00Z", health.Unavailable, "no recent result"},
		{"", now, health.Unavailable, "has not probed it yet"},
	} {
		page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/api/v1/endpoints/apps_my-nas/statuses" || c.result == "" {
				http.NotFound(w, r)
				return
			}
			fmt.Fprintf(w, `{"results": [{%s, "timestamp": %q}]}`, c.result, c.at)
		}))
		state, reason := judgeUpstream(askStatusPage(t.Context(), page.Client(), page.URL, "my-nas"))
		page.Close()
		if state != c.state || !strings.Contains(reason, c.reason) {
			t.Errorf("%s: got %s (%s), want %s (%s)", c.result, state, reason, c.state, c.reason)
		}
	}
}
