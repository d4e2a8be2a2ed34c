//go:build linux && full

package images

import (
	"fmt"
	"strings"
	"testing"
)

// The job runs as another user than the service that serves what it writes, and asks that service for it.
const publishingApp = `  site:
    image: REGISTRY/echo:1.0
    port: 8080
    volumes: {pages: {path: /pages, readOnly: true}}
    services:
      web:
        image: REGISTRY/echo:1.0
        command: [busybox, httpd, -f, -p, "8000", -h, /pages]
        port: 8000
        user: 2000
        volumes: {pages: {path: /pages, readOnly: true}}
    jobs:
      publish:
        schedule: "0 3 29 2 *"
        user: 1000
        volumes: {pages: {path: /pages}}
        command: [sh, -ec, 'echo "by $(id -u)" >>/pages/news; wget -qO- http://web:8000/news']
      fail: {schedule: "0 3 29 2 *", command: [sh, -c, 'echo "error: no luck"; exit 3']}
      hang: {schedule: "0 3 29 2 *", command: [sh, -c, 'trap exit TERM; sleep 600 & wait'], timeout: 1s}
`

func TestFullAJobWritesToAVolumeThatAServiceReads(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, usersMachine(t), "bare")
	p.addApps(publishingApp)
	p.upAll()
	pids := p.PIDs()
	for runs := 1; runs <= 2; runs++ {
		want := strings.Repeat("by 1000\n", runs)
		must(t, differs(want, p.Croft("run", "site", "publish")))
		must(t, differs(want, p.shell("site.web", "cat /pages/news")))
	}
	for job, want := range map[string]string{"fail": "exited with status 3: error: no luck", "hang": "timeout of 1s"} {
		r := p.Try("", "run", "site", job)
		contains(t, fmt.Sprint("exit ", r.Code, ": ", r.Stderr), "exit 1: ", want)
	}
	must(t, differs(pids, p.PIDs()))
}
