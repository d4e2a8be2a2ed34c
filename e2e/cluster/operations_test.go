//go:build full

package cluster

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestFullTheManualsEverydayCommandsRun(t *testing.T) {
	p := shared(t)
	page, err := os.ReadFile("../../docs/operations.md")
	must(t, err)
	_, section, _ := strings.Cut(string(page), "\n## In a cluster\n")
	before, printed := p.pod(t, "reader").UID, ""
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		out, err := p.run(t.Context(), "", "bash", "-euo", "pipefail", "-c", block[1])
		must(t, err)
		printed += out
	}
	must(t, outcome{output: printed}.shows(0, "reader.database", "(1 row)", "successfully rolled out", "annotated"))
	eventually(t, "a healthy status", func(ctx context.Context) error { return p.try(ctx, "status").shows(0) })
	if p.pod(t, "reader").UID == before {
		t.Error("the app did not restart")
	}
}
