//go:build full

package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/e2e/backups"
	"github.com/croft/croft/e2e/lab"
)

func (p *platform) backups(t *testing.T) backups.Target {
	t.Helper()
	const claimPath = "/api/v1/namespaces/ledger/persistentvolumeclaims/ledger-data"
	claim, err := lab.Get[corev1.PersistentVolumeClaim](t.Context(), p.Lab, claimPath)
	must(t, err)
	password, err := p.secret(t.Context(), "backup/password")
	must(t, err)
	return backups.Target{
		Neighbour:  "reader",
		Repository: bucket(),
		Croft:      p.command,
		Signal:     lab.Signal,
		Psql: func(ctx context.Context, args ...string) *exec.Cmd {
			psql := []string{"exec", "--quiet", "--stdin", "--namespace=postgres", "postgres-1", "--", "psql"}
			return p.Workstation.Command(ctx, "kubectl", append(psql, args...)...)
		},
		Shell: func(ctx context.Context, script string) *exec.Cmd {
			volume := filepath.Join(lab.VolumesFolder, claim.Spec.VolumeName)
			resticDir := filepath.Dir(p.Program("restic"))
			cmd := p.Gate.Command(ctx, "sh", "-ec", `cd "$0"; PATH=$1:$PATH; `+script, volume, resticDir)
			cmd.Env = append(cmd.Env,
				"RESTIC_REPOSITORY=s3:"+lab.S3+"/home",
				"RESTIC_PASSWORD="+password,
				"AWS_ACCESS_KEY_ID="+bucketKeyID,
				"AWS_SECRET_ACCESS_KEY="+bucketKey,
			)
			return cmd
		},
		Instances: func(t *testing.T) map[string]string {
			t.Helper()
			pods, err := p.pods(t.Context())
			must(t, err)
			instances := map[string]string{}
			for _, pod := range pods {
				instances[pod.Namespace] += fmt.Sprint(pod.UID, pod.Status.ContainerStatuses[0].RestartCount)
			}
			return instances
		},
		URL: func(_ *testing.T, component string) string {
			return internal(strings.Replace(component, "glance", "home", 1))
		},
		SignIn: func(t *testing.T, url string) *http.Client {
			t.Helper()
			v := p.onTheMesh()
			p.signIn(t, v, "admin", url)
			return &v.Client
		},
		Deploy: func(t *testing.T) {
			t.Helper()
			must(t, p.change(t.Context(), croftYAML))
		},
		Expire: p.prune,
	}
}

// prune brings the hour of a Schedule's prune forward, and waits for it.
func (p *platform) prune(t *testing.T, namespace string) {
	t.Helper()
	kubectl := func(args ...string) string {
		out, err := p.Kubectl(t.Context(), append(args, "--namespace="+namespace)...)
		must(t, err)
		return out
	}
	schedule := "schedules.k8up.io/" + namespace
	set := func(when string) {
		kubectl("patch", schedule, "--type=merge", `--patch={"spec": {"prune": {"schedule": "`+when+`"}}}`)
	}
	nightly := kubectl("get", schedule, "--output=jsonpath={.spec.prune.schedule}")
	set("@every 5s")
	eventually(t, "a prune", func(context.Context) error {
		return differs(true, kubectl("get", "prunes.k8up.io", "--output=name") != "")
	})
	set(nightly)
	eventually(t, "its end", func(context.Context) error {
		const eachReason = `{range .items[*]}{.status.conditions[?(@.type=="Completed")].reason};{end}`
		reasons := kubectl("get", "prunes.k8up.io", "--output=jsonpath="+eachReason)
		return differs("", strings.ReplaceAll(reasons, "Succeeded;", ""))
	})
}

func TestFullARestoreThatWouldFillTheDiskReplacesNothing(t *testing.T) {
	p := shared(t)
	resize := func(size string) {
		_, err := p.Gate.Run(t.Context(), "mount", "-o", "remount,size="+size, lab.VolumesFolder)
		must(t, err)
	}
	backups.FullDisk(t, p.backups(t), func(string) func() {
		_, err := p.Gate.Run(t.Context(), "fallocate", "--length=15M", lab.VolumesFolder+"/ballast")
		must(t, err)
		resize("16m")
		return func() { resize("1g") }
	}, "the volume")
}

func TestFullBackupsRestoreAndSecretsRotate(t *testing.T) {
	backups.Run(t, shared(t).backups(t))
}

// Only the checkout, its key and the bucket are left of the first cluster. The tests that follow use the second.
func TestFullALostClusterComesBackFromGitAndTheBucket(t *testing.T) {
	p, ctx := shared(t), t.Context()
	const title = "The Weekly Crofter"
	p.signIn(t, p.onTheMesh(), "admin", internal("reader"))
	const addFeed = `INSERT INTO feeds (user_id, category_id, title, feed_url, site_url, disabled)
		SELECT user_id, id, '` + title + `', 'https://www.example.com/feed', 'https://www.example.com', true
		FROM categories`
	_, err := p.psql(ctx, "reader", "reader", addFeed)
	must(t, err)
	inLedger := func(script string) (string, error) {
		return p.Exec(ctx, "ledger", "deployment/ledger", "sh", "-c", script)
	}
	_, err = inLedger(`rm -f "$MARKER_FILE"; printf 'from the first' >"$MARKER_FILE"`)
	must(t, errors.Join(err, p.try(ctx, "backup", "now").shows(0)))

	must(t, started.Close())
	started, err = lab.Start(ctx, os.Stderr)
	must(t, err)
	p.Lab = started
	p.SkipRetryDelays()
	must(t, p.runAll(ctx, []string{"git", "push", "origin", "main"}))
	must(t, p.install(ctx))
	feeds := func() string {
		v := p.onTheMesh()
		p.signIn(t, v, "admin", internal("reader"))
		page, err := v.get(ctx, internal("reader")+"/feeds")
		must(t, err)
		must(t, differs("/feeds", page.url.Path))
		return page.body
	}
	if strings.Contains(feeds(), title) {
		t.Fatal("the new cluster has the feed already")
	}

	must(t, p.try(ctx, "backup", "restore", "--all", "--yes").shows(0, "the database of reader", "Restored"))
	eventually(t, "a healthy status", func(ctx context.Context) error { return p.try(ctx, "status").shows(0) })
	if page := feeds(); !strings.Contains(page, title) {
		t.Errorf("Miniflux shows:\n%s", page)
	}
	marker, err := inLedger(`cat "$MARKER_FILE" && touch "$MARKER_FILE" /data/new`)
	must(t, errors.Join(err, differs("from the first", marker)))

	must(t, p.try(ctx, "backup", "now", "ledger").shows(0))
	must(t, p.try(ctx, "backup", "restore", "--all", "--yes").shows(2, "this cluster's own", "--snapshot"))
}
