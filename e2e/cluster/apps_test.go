//go:build full

package cluster

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/lab"
)

//go:embed testdata/notes.yaml
var notesApp string

func TestFullDollarsArriveAsTyped(t *testing.T) {
	got := await[report.Report](t, shared(t).administrator(t), internal("echo"))
	must(t, differs(
		[]string{typed, typed, typed, typed, "${X} " + typed + " $(X)"},
		append(got.Args, got.Env["TYPED"], got.Files["TYPED_FILE"], got.Env["SUPPLIED"], got.Env["COMPOSED"]),
	))
}

func TestFullAnAppCallsAnotherByItsReference(t *testing.T) {
	out, err := shared(t).Exec(t.Context(), "echo", "deployment/echo", "sh", "-c", `wget -q -O - "$INNER/from-echo"`)
	must(t, err)
	if !strings.Contains(out, `"URI":"/from-echo"`) {
		t.Errorf("the inner app answered %q", out)
	}
}

func TestFullAConfigEditRestartsOnlyItsPod(t *testing.T) {
	p := shared(t)
	before, err := p.pods(t.Context())
	must(t, err)
	must(t, p.change(t.Context(), strings.Replace(croftYAML, "first edition", "second edition", 1)))

	v := p.administrator(t)
	eventually(t, "the app reads the new file", func(ctx context.Context) error {
		got, err := fetch[report.Report](ctx, v, internal("echo"))
		return errors.Join(err, differs("second edition", got.Files["EDITED_FILE"]))
	})
	after, err := p.pods(t.Context())
	must(t, err)
	var restarted []string
	for _, old := range before {
		if !slices.ContainsFunc(after, func(pod corev1.Pod) bool { return pod.UID == old.UID }) {
			restarted = append(restarted, old.Namespace)
		}
	}
	must(t, differs([]string{"echo"}, restarted))
}

func TestFullANewAppServesAndItsDataOutlivesIt(t *testing.T) {
	p, ctx := shared(t), t.Context()
	// A running app gets its first volume in the same commit, which changes how its pods are replaced.
	const unexposed = "    expose: none\n"
	withVolume := strings.Replace(croftYAML, unexposed, unexposed+"    volumes: {data: {path: /data}}\n", 1)
	must(t, p.change(ctx, withVolume+notesApp))
	await[report.Report](t, p.administrator(t), internal("notes"))
	_, err := p.psql(ctx, "notes", "notes", "create table notes as select 'a row' as text")
	must(t, err)
	_, err = p.Exec(ctx, "notes", "deployment/notes", "sh", "-c", `printf 'a file' >"$NOTE_FILE"`)
	must(t, err)

	must(t, p.write(croftYAML))
	must(t, p.try(ctx, "render", "--leave-data", "inner").shows(0, "notes has left data", "inner has left data"))
	must(t, p.change(ctx, croftYAML))
	eventually(t, "the app is removed", func(ctx context.Context) error {
		left, err := lab.List[appsv1.Deployment](ctx, p.Lab, "/apis/apps/v1/namespaces/notes/deployments")
		if len(left) > 0 {
			return fmt.Errorf("deployment %s remains", left[0].Name)
		}
		return err
	})

	checkData := func(t *testing.T) {
		t.Helper()
		file := await[report.Report](t, p.administrator(t), internal("notes")).Files["NOTE_FILE"]
		row, err := p.psql(ctx, "notes", "notes", "select text from notes")
		must(t, err)
		must(t, differs([]string{"a file", "a row"}, []string{file, row}))
	}
	p.altered = true
	must(t, p.change(ctx, croftYAML+notesApp))
	checkData(t)

	t.Run("and moves with it to another node", func(t *testing.T) {
		p.move(t, "notes", croftYAML+notesApp+"    node: gate\n")
		checkData(t)
		must(t, differs("gate", p.pod(t, "notes").Spec.NodeName))
	})
	t.Run("and is deleted on request", func(t *testing.T) {
		p.deleteData(t, "notes", croftYAML)
		p.altered = false
	})
}

// move takes the steps of docs/moving-data.md, for an app with a backup and one volume.
func (p *platform) move(t *testing.T, app, config string) {
	t.Helper()
	ctx := t.Context()
	kubectl := func(args ...string) {
		t.Helper()
		_, err := p.Kubectl(ctx, args...)
		must(t, err)
	}
	flux := p.Program("flux")
	must(t, p.runAll(ctx, []string{flux, "suspend", "kustomization", app}))
	kubectl("-n", app, "scale", "deployment,statefulset", "--all", "--replicas=0")
	backup := p.try(ctx, "backup", "now", app)
	must(t, backup.shows(0, "the volume data of "+app))
	must(t, p.try(ctx, "backup", "drill", app).shows(0))
	id := regexp.MustCompile(`(?m)^(\w+) .*the volume data of ` + app).FindStringSubmatch(backup.output)[1]
	kubectl("-n", app, "delete", "pod", "--all")
	kubectl("-n", app, "delete", "pvc", app+"-data")

	must(t, p.write(config))
	must(t, p.try(ctx, "render").shows(2, "--leave-data "+app))
	must(t, p.try(ctx, "render", "--leave-data", app).shows(0))
	must(t, p.push(ctx, config))
	must(t, p.runAll(ctx,
		[]string{flux, "reconcile", "kustomization", "flux-system", "--with-source"},
		[]string{flux, "resume", "kustomization", app}))
	must(t, p.converge(ctx))
	must(t, p.try(ctx, "backup", "restore", app, "--snapshot", id, "--yes").shows(0, "Restored"))
	must(t, p.try(ctx, "backup", "discard", "--yes").shows(0))
}
