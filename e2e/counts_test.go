package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestTheHomePageShowsKnownCounts(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Edit("    health:", "    open: [/api]\n    health:")
	p.Up()
	v, target := p.Visitor(), p.URL("notes")+"/api"
	request := func() {
		for range 101 {
			v.Expect(http.StatusOK, target)
		}
	}
	request()
	const line = `{"_msg": "x", "level": %q, "kubernetes": {"pod_name": "noisy"}}` + "\n"
	lines := strings.Repeat(fmt.Sprintf(line, "error")+fmt.Sprintf(line, "warn"), 37)
	insert := p.Direct("victoria-logs", "http") + "/insert/jsonline?_stream_fields=kubernetes.pod_name"
	v.Send(http.MethodPost, insert, lines)
	awaitPage(p, "cluster", `color-negative">37<`)
	awaitPage(p, "network", `5rem">101<`)

	// The counter starts again, and is first scraped at the value that it had.
	p.Croft("down")
	p.Up()
	request()
	awaitPage(p, "network", `5rem">202<`)
}
