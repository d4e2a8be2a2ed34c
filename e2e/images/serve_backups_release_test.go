//go:build linux && release

package images

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/backups"
)

func TestReleaseAServerPassesTheSuiteOfBackups(t *testing.T) {
	t.Parallel()
	s, repository := newServer(t, rootsMachine(t)), newDisk(t)
	s.Edit("  glance: {enabled: false}\n", "")
	s.addApps(backups.App + "    image: REGISTRY/echo:1.0\n")
	s.addBackedUpNotes()
	s.backUpTo("repository: " + repository)
	s.serve()
	backups.Run(t, s.backupTarget(repository))
}

// databaseAddress is where a container finds the database server, in its URL.
var databaseAddress = regexp.MustCompile(`@[^/]+/`)

func (s *server) backupTarget(repository string) backups.Target {
	s.TB.Helper()
	content, err := os.ReadFile(filepath.Join(s.stateDir(), "data", "postgres", "data", "cluster", "postmaster.pid"))
	must(s.TB, err)
	lock := strings.Split(string(content), "\n")
	port, sockets := lock[3], lock[4]
	volume := filepath.Join(s.stateDir(), "data", "ledger", "data")
	return backups.Target{
		Neighbour:  "notes",
		Repository: repository,
		Signal:     (*os.Process).Signal,
		Shell:      resticShell(repository, s.Secret("backup/password"), volume),
		Croft: func(ctx context.Context, args ...string) *exec.Cmd {
			model := s.Command(args...)
			cmd := exec.CommandContext(ctx, model.Path, model.Args[1:]...)
			cmd.Dir, cmd.Env = model.Dir, model.Env
			return cmd
		},
		Psql: func(ctx context.Context, args ...string) *exec.Cmd {
			cmd := exec.CommandContext(ctx, filepath.Join(supplies.Bin["postgres"], "psql"))
			for _, arg := range args {
				cmd.Args = append(cmd.Args, databaseAddress.ReplaceAllString(arg, "@127.0.0.1:"+port+"/"))
			}
			cmd.Env = []string{"PGPORT=" + port, "PGHOST=" + sockets, "PGUSER=postgres"}
			return cmd
		},
		Instances: func(t *testing.T) map[string]string {
			t.Helper()
			instances := map[string]string{}
			for name, pid := range s.in(t).PIDs() {
				instances[name] = strconv.Itoa(pid)
			}
			return instances
		},
		URL: func(t *testing.T, component string) string {
			t.Helper()
			return s.in(t).URL(component)
		},
		SignIn: func(t *testing.T, url string) *http.Client {
			t.Helper()
			v := s.in(t).Visitor()
			if r := s.in(t).SignIn(v, "alice", url); r.Status != http.StatusOK {
				t.Fatalf("signing in at %s ended in %d: %s", url, r.Status, r.Body)
			}
			return &http.Client{Jar: v.Jar, Transport: v.Transport}
		},
		Deploy: func(t *testing.T) {
			t.Helper()
			s.in(t).AwaitHealthy()
		},
		Expire: func(t *testing.T, _ string) {
			t.Helper()
			s.in(t).Croft("run", "--server", "croft", "expire")
		},
	}
}

// serveStorage has rclone serve a folder at one of the server's ports, until the test ends or stop is called.
func (s *server) serveStorage(port int, protocol, folder string, flags ...string) (address string, stop func()) {
	s.TB.Helper()
	address = fmt.Sprint(s.address(), ":", port)
	cmd := exec.Command(filepath.Join(supplies.Bin["rclone"], "rclone"), append([]string{
		"serve", protocol, folder, "--addr=" + address, "--config=", "--cache-dir=" + s.TB.TempDir(),
	}, flags...)...)
	must(s.TB, cmd.Start())
	stop = func() {
		_ = cmd.Process.Kill() // it may have been stopped before
		_ = cmd.Wait()
	}
	s.TB.Cleanup(stop)
	eventually(s.TB, "rclone listens", func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	return address, stop
}

func TestReleaseAServerBacksUpToEachKindOfStorage(t *testing.T) {
	t.Parallel()
	s, folder := newServer(t, rootsMachine(t)), filepath.Dir(newDisk(t))
	must(t, os.Symlink(filepath.Join(supplies.Bin["rclone"], "rclone"), filepath.Join(s.machine.bin(), "rclone")))
	must(t, os.Mkdir(filepath.Join(folder, "bucket"), 0o755))
	sshKey := filepath.Join(t.TempDir(), "key")
	run(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", sshKey)
	privateKey, err := os.ReadFile(sshKey)
	must(t, err)
	s3, _ := s.serveStorage(9000, "s3", folder, "--auth-key=the-id,sesame-sesame", "--dir-cache-time=50ms")
	rest, stopREST := s.serveStorage(9001, "restic", folder,
		"--user=the-id", "--pass=sesame-sesame", "--cache-objects=false")
	sftpFlags := []string{"--authorized-keys=" + sshKey + ".pub", "--dir-cache-time=50ms"}
	sftp, stopSFTP := s.serveStorage(9002, "sftp", folder, sftpFlags...)
	s.addBackedUpNotes()

	const login = ", keyID: ((secret.ID)), key: ((secret.KEY))"
	for _, storage := range []struct {
		// path is where its files end up, and recoverFrom the location for an operator who has env.
		path, keys, recoverFrom string
		secrets                 map[string]string
		env                     []string
	}{
		{
			path: "bucket/box", keys: `endpoint: "http://` + s3 + `", bucket: bucket, folder: box` + login,
			secrets:     map[string]string{"ID": "the-id", "KEY": "sesame-sesame"},
			recoverFrom: "s3:http://" + s3 + "/bucket/box",
			env:         []string{"AWS_ACCESS_KEY_ID=the-id", "AWS_SECRET_ACCESS_KEY=sesame-sesame"},
		},
		{
			path: "rest", keys: `repository: "rest:http://((secret.HOST))/rest"` + login,
			secrets:     map[string]string{"HOST": rest},
			recoverFrom: "rest:http://" + rest + "/rest",
			env:         []string{"RESTIC_REST_USERNAME=the-id", "RESTIC_REST_PASSWORD=sesame-sesame"},
		},
		{
			path: "rclone", recoverFrom: folder + "/rclone",
			keys: `repository: "rclone:disk:` + folder + `/rclone", env: {RCLONE_CONFIG_DISK_TYPE: local}`,
		},
		{
			path: "sftp", keys: `repository: "sftp://me@` + sftp + `/sftp", key: ((secret.SSH))`,
			secrets: map[string]string{"SSH": string(privateKey)}, recoverFrom: folder + "/sftp",
		},
	} {
		t.Log("The storage is", storage.path)
		s.backUpTo(storage.keys)
		for name, value := range storage.secrets {
			s.SetSecret(name, value)
		}
		s.serve()
		contains(t, s.Croft("status", "--server"), "none yet")
		s.weakenKey(t, filepath.Join(folder, storage.path))
		s.writeNotes("before")
		s.Croft("run", "--server", "croft", "backup")
		s.writeNotes("after")
		s.Croft("backup", "restore", "notes", "--server", "--yes")
		s.expectNotes("before")

		operator := s.Platform
		operator.Env = slices.Concat(storage.env, s.Env)
		operator.Croft("-C", storage.path, "backup", "recover", storage.recoverFrom)
		must(t, differs(s.Read("secrets.sops.yaml"), s.Read(storage.path+"/secrets.sops.yaml")))
	}

	t.Log("An SFTP server with another key is refused.")
	stopSFTP()
	s.serveStorage(9002, "sftp", folder, sftpFlags...)
	s.Refused("backup now --server", "another key than before", "known_hosts")

	t.Log("A storage that does not answer is a problem, and is not taken for lost. Its secret address is not shown.")
	stopREST()
	s.backUpTo(`repository: "rest:http://((secret.HOST))/rest"` + login)
	output := s.serve()
	contains(t, output, "cannot be read", "connection refused")
	if strings.Contains(output, rest) || s.backupStatus().Backups.Missing {
		t.Errorf("with the REST server stopped, croft serve says:\n%s", output)
	}
}
