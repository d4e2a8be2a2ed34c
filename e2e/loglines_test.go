package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestAJSONLineKeepsItsMessageAndOriginWhateverItsKeys(t *testing.T) {
	p := shared(t)
	var manyKeys strings.Builder
	for i := range 1200 {
		fmt.Fprintf(&manyKeys, `"k%d":1,`, i)
	}
	want := map[string]string{}
	for keys, level := range map[string]string{
		`"kubernetes.pod_name":"web-0","kubernetes":{"container_name":"web"}`: "info",
		`"_time":"yesterday","date":"2001-01-01T00:00:00Z"`:                   "info",
		`"log":"inner","_msg":"other"`:                                        "info",
		`"log":{"level":"error"}`:                                             "error",
		`"log.level":"error"`:                                                 "error",
		`"id":9007199254740993,"size":1e999,"level":"warn"`:                   "warn",
		`"logger":"postgres","record":{"error_severity":"ERROR"}`:             "error",
		`"` + strings.Repeat("k", 200) + `":1,"level":"warn"`:                 "warn",
		manyKeys.String() + `"level":"error"`:                                 "error",
	} {
		want[` {"msg":"awkward",`+keys+`}`] = level
	}
	p.Visitor().Send(http.MethodPost, p.URL("site")+"/print", strings.Join(slices.Collect(maps.Keys(want)), "\n")+"\n")
	eventually(t, "the lines are stored", func() error {
		got := map[string]string{}
		for _, line := range searchLogs(p, `{kubernetes.pod_name="site",kubernetes.container_name="site"} awkward`) {
			got[line.Message] += line.Level
		}
		return differs(want, got)
	})
}
