package rendered

import (
	"bytes"
	"crypto/rand"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/croft/croft/internal/secrets"
)

const storageKeys = ", keyID: ((secret.ID)), key: ((secret.KEY))"

// backupJob returns the command and the variables that K8up gives a job, once the kubelet has expanded them.
func (c *cluster) backupJob() (command []string, env map[string]string) {
	type values struct {
		K8up struct{ EnvVars []corev1.EnvVar }
	}
	release := c.get("HelmRelease", "k8up", "k8up")
	variables := specOf[struct{ Values values }](c.t, release).Values.K8up.EnvVars
	operator := c.start(pod{owner: release}, corev1.Container{Env: variables}).Env
	env = map[string]string{}
	for name, value := range map[string]string{
		"RESTIC_REPOSITORY":     "s3:" + operator["BACKUP_GLOBALS3ENDPOINT"] + "/" + operator["BACKUP_GLOBALS3BUCKET"],
		"RESTIC_PASSWORD":       operator["BACKUP_GLOBALREPOPASSWORD"],
		"RESTIC_OPTIONS":        operator["BACKUP_RESTIC_OPTIONS"],
		"AWS_ACCESS_KEY_ID":     operator["BACKUP_GLOBALACCESSKEYID"],
		"AWS_SECRET_ACCESS_KEY": operator["BACKUP_GLOBALSECRETACCESSKEY"],
	} {
		env[name] = expand(value, nil)
	}
	words, isSet := operator["BACKUP_COMMAND_RESTIC"]
	if !isSet {
		return []string{"k8up", "restic"}, env
	}
	for word := range strings.SplitSeq(words, ",") {
		command = append(command, expand(strings.TrimSpace(word), env))
	}
	return command, env
}

func runWith(t *testing.T, env map[string]string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "/usr/bin/env", command...)
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

// runJob runs a job's command, with a script in place of K8up's own program.
func runJob(t *testing.T, c *cluster, script string, args ...string) string {
	t.Helper()
	command, env := c.backupJob()
	env["PATH"] = t.TempDir()
	check(t, os.WriteFile(filepath.Join(env["PATH"], "k8up"), []byte("#!/bin/sh\nshift\n"+script), 0o755))
	return runWith(t, env, append(command, args...)...)
}

// serveStorage has rclone serve a folder, and returns its address.
func serveStorage(t *testing.T, args ...string) string {
	t.Helper()
	address := freeAddress(t)
	daemon(t, obtain(t, os.DirFS("../lab"), "rclone"), append(args, "--config=", "--addr="+address)...)
	listens := func() (bool, error) {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil, nil
	}
	check(t, wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, patience, true,
		wait.ConditionFunc(listens).WithContext()))
	return address
}

// shareRepository has a job make the repository, and a helper pod open it.
func shareRepository(t *testing.T, backup string, values secrets.Values) {
	t.Helper()
	c := reconcile(t, render(t, bare+"backup: {"+backup+"}\n", values), sharedKey)
	restic := obtain(t, nil, "restic")
	runJob(t, c, `exec "$@" ${RESTIC_OPTIONS:+--option "$RESTIC_OPTIONS"}`, restic, "--no-cache", "init")
	runWith(t, c.get("Secret", "k8up", "restic").data(t), restic, "--no-cache", "cat", "config")
}

func TestResticFindsTheFolderAndSignsForTheRegion(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "home"), 0o755))
	server := serveStorage(t, "serve", "s3", "--auth-key=the-id,the-secret-key", dir)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server})
	var otherRegions atomic.Int32
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/far-away-1/s3/") {
			otherRegions.Add(1)
		}
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()

	shareRepository(t, `endpoint: "`+front.URL+`", bucket: home, folder: croft/one, region: far-away-1`+storageKeys,
		secrets.Values{"ID": "the-id", "KEY": "the-secret-key"})
	_, err := os.Stat(filepath.Join(dir, "home", "croft", "one", "config"))
	check(t, err)
	equal(t, "requests for another region", otherRegions.Load(), 0)
}

func TestResticSignsInToARESTServerWithAnyPassword(t *testing.T) {
	dir, password := t.TempDir(), `a, b/@:%41 $$ $(HOME) $HOME '" * `+rand.Text()
	server := serveStorage(t, "serve", "restic", "--user=me", "--pass="+password, dir)
	shareRepository(t, `repository: "rest:http://me:((secret.KEY))@`+server+`/one/"`, secrets.Values{"KEY": password})
	_, err := os.Stat(filepath.Join(dir, "one", "config"))
	check(t, err)
}

func TestJobsAndHelpersGetTheVariablesOfOtherStorage(t *testing.T) {
	id, key := madeUp("ID"), madeUp("KEY")
	for backup, want := range map[string]map[string]string{
		"repository: b2:bucket:a" + storageKeys: {
			"RESTIC_REPOSITORY": "b2:bucket:a", "B2_ACCOUNT_ID": id, "B2_ACCOUNT_KEY": key,
		},
		`repository: "azure:box:/", keyID: ((secret.ID)), env: {AZURE_ACCOUNT_SAS: ((secret.KEY))}`: {
			"RESTIC_REPOSITORY": "azure:box:/", "AZURE_ACCOUNT_NAME": id, "AZURE_ACCOUNT_SAS": key,
		},
		`repository: swift:box:/a, env: {OS_AUTH_URL: "https://id.example.com/$$", OS_PASSWORD: ((secret.KEY))}`: {
			"RESTIC_REPOSITORY": "swift:box:/a", "OS_AUTH_URL": "https://id.example.com/$$", "OS_PASSWORD": key,
		},
		"repository: s3:s3.example.com/b, region: r, env: {AWS_SESSION_TOKEN: ((secret.ID))}" + storageKeys: {
			"RESTIC_REPOSITORY": "s3:s3.example.com/b", "AWS_DEFAULT_REGION": "r",
			"AWS_ACCESS_KEY_ID": id, "AWS_SECRET_ACCESS_KEY": key, "AWS_SESSION_TOKEN": id,
		},
	} {
		files := render(t, bare+"backup: {"+backup+"}\n", nil)
		for path, content := range files {
			equal(t, path+" holds the domain", bytes.Contains(content, []byte("example.com")), false)
		}
		c := reconcile(t, files, sharedKey)
		c.checkSound()
		job := strings.Split(runJob(t, c, "exec /usr/bin/env"), "\n")
		for name, value := range want {
			includes(t, "a job's variables", job, name+"="+value)
			equal(t, "a helper's "+name, c.get("Secret", "k8up", "restic").data(t)[name], value)
		}
		for _, secret := range c.all("Secret") {
			for _, value := range secret.data(t) {
				isElsewhere := secret.Namespace != "k8up" && strings.Contains(value, key)
				equal(t, secret.String()+" has the key", isElsewhere, false)
			}
		}
	}
}

func TestAClusterRefusesARepositoryThatItsJobsCannotOpen(t *testing.T) {
	for location, want := range map[string]string{
		"/mnt/usb/backups":    "cannot use a folder",
		"sftp:me@nas:/a":      "cannot use sftp:",
		"rclone:box:a":        "cannot use rclone:",
		"gs:bucket:/a":        "cannot use gs:",
		"s3:s3.test/bucket":   "give backup.keyID and backup.key",
		"swift:container:/a":  "under backup.env",
		"rest:http+unix:///a": "cannot use a socket",
	} {
		refused(t, bare+"backup: {repository: "+location+"}\n", "backup.repository", want)
	}
}
