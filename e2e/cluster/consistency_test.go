//go:build full

package cluster

import (
	"testing"

	"github.com/croft/croft/e2e/lab"
)

const diaryFolder = lab.VolumesFolder + "/of the diary"

// diary has a dump whose command K8up has to split, and a folder of its node. Its load command closes its own
// output, upon which containerd would end its input.
const diary = `  diary:
    image: lab.test/echo:1.0
    node: gate
    port: 8080
    env: {LISTEN: ((listen))}
    volumes:
      shelf: {path: /shelf, host: ` + diaryFolder + `, backup: true}
      entries: {path: /entries, backup: false}
    backup:
      dump: [sh, -c, 'cat "/entries/$0"', all]
      load: [sh, -c, 'cat >"$0"', ((volumes.entries))/all]
`

func TestFullAnAppsOwnDumpAndAHostFolderComeBack(t *testing.T) {
	p, ctx := shared(t), t.Context()
	_, err := p.Gate.Run(ctx, "mkdir", "-m", "777", diaryFolder)
	must(t, err)
	p.altered = true
	must(t, p.change(ctx, croftYAML+diary))
	inDiary := func(script string) string {
		out, err := p.Exec(ctx, "diary", "deployment/diary", "sh", "-ec", script)
		must(t, err)
		return out
	}
	// The dump is larger than the pipes on its way, so that it cannot get through before the output is closed.
	inDiary("seq 300000 >/entries/all; echo before >/shelf/marker")
	must(t, p.try(ctx, "backup", "now", "diary").shows(0, "the dump of diary", "the volume shelf of diary"))

	inDiary("echo after >/entries/all; echo after >/shelf/marker; touch /shelf/later")
	must(t, p.try(ctx, "backup", "restore", "diary", "--yes").shows(0, "Restored"))
	must(t, p.try(ctx, "backup", "discard", "--yes").shows(0, diaryFolder+".croft-old-", "replaced-diary-"))
	_, err = p.Kubectl(ctx, "rollout", "status", "--namespace=diary", "deployment/diary")
	must(t, err)
	const report = "printf '%s %s %s' $(wc -l </entries/all; cat /shelf/*; ls -A /shelf)"
	must(t, differs("300000 before marker", inDiary(report)))
}
