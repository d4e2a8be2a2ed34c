package rendered

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/spec"
)

// An rclone is the real program, with a configuration.
type rclone struct {
	t             *testing.T
	program, home string
}

func obtainRclone(t *testing.T) rclone {
	t.Helper()
	return rclone{t: t, program: obtain(t, os.DirFS("../lab"), "rclone")}.with("")
}

func (r rclone) with(config string) rclone {
	r.home = r.t.TempDir()
	check(r.t, os.WriteFile(filepath.Join(r.home, "rclone.conf"), []byte(config), 0o600))
	return r
}

func (r rclone) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.t.Context(), r.program, args...)
	cmd.Dir = r.home
	cmd.Env = []string{"HOME=" + r.home, "RCLONE_CONFIG=rclone.conf", "RCLONE_RETRIES=1", "RCLONE_LOW_LEVEL_RETRIES=1"}
	return cmd
}

func (r rclone) run(input string, args ...string) string {
	r.t.Helper()
	var log bytes.Buffer
	cmd := r.command(args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &log
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("rclone %v: %v\n%s", args, err, &log)
	}
	return string(out)
}

var sftpListening = regexp.MustCompile(`listening on 127\.0\.0\.1:(\d+)`)

// serve starts an SFTP server on loopback, and returns its folder and its port.
func (r rclone) serve(env ...string) (dir, port string) {
	dir = r.t.TempDir()
	cmd := r.command("serve", "sftp", "--addr=127.0.0.1:0", "--dir-cache-time=50ms", dir)
	cmd.Env = append(cmd.Env, env...)
	log, err := cmd.StderrPipe()
	check(r.t, err)
	check(r.t, cmd.Start())
	r.t.Cleanup(func() { _ = cmd.Wait() })
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); said = append(said, lines.Text()) {
		if match := sftpListening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return dir, match[1]
		}
	}
	r.t.Fatalf("the server did not start: %q", said)
	return "", ""
}

// rcloneConfig renders a croft.yaml with real generated secrets, and returns what the cluster has for the remote box.
func rcloneConfig(t *testing.T, source string, supplied secrets.Values) (*cluster, string) {
	t.Helper()
	f := newFolder(t, source)
	f.set(supplied)
	c := f.deploy(source)
	return c, c.get("Secret", remoteDriver, "remote-box").data(t)["configData"]
}

func TestFilesOnARemoteAreUnreadableThereAndComeBackWhole(t *testing.T) {
	r := obtainRclone(t)
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	key, err := ssh.MarshalPrivateKey(private, "")
	check(t, err)
	authorized, err := ssh.NewPublicKey(public)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(r.home, "authorized"), ssh.MarshalAuthorizedKey(authorized), 0o600))
	dir, port := r.serve("RCLONE_AUTHORIZED_KEYS=authorized")
	source := edit(t, withRemotes, "host: box.example.com", "host: 127.0.0.1, port: "+port)

	for name, ending := range map[string]string{"unix": "\n", "windows": "\r\n"} {
		c, config := rcloneConfig(t, edit(t, source, "type: sftp", "type: sftp\n    path: "+name),
			secrets.Values{"BOX_KEY": strings.ReplaceAll(string(pem.EncodeToMemory(key)), "\n", ending)})
		// The driver mounts REMOTE:PATH.
		class := as[storagev1.StorageClass](t, c.get("StorageClass", "", "remote-box")).Parameters
		claim := strings.NewReplacer("${pvc.metadata.namespace}", "album", "${pvc.metadata.name}", "uploads.box")
		app := class["remote"] + ":" + claim.Replace(class["remotePath"])
		volume := c.get("PersistentVolume", "", "copyparty-remote-box")
		whole := as[corev1.PersistentVolume](t, volume).Spec.CSI.VolumeAttributes
		root := whole["remote"] + ":" + whole["remotePath"]

		// It spans several of crypt's blocks.
		content := strings.Repeat("dear diary "+rand.Text()+"\n", 5000)
		client := r.with(config)
		client.run(content, "rcat", app+"/letters/private.txt")
		equal(t, "the app reads it back", client.run("", "cat", app+"/letters/private.txt") == content, true)
		throughRoot := client.run("", "cat", root+"album/uploads.box/letters/private.txt")
		equal(t, "so does the file manager", throughRoot == content, true)

		stored := readFolder(t, dir, name)
		equal(t, "files on the server", len(stored), 1)
		stored.checkHidden(t, "dear diary", "album", "uploads", "letters", "private")
	}
}

func TestARemoteThatHoldsDataOpensWithItsPasswordAndSalt(t *testing.T) {
	const login, password = " `pass\" $word %(host)s #1", "correct horse; ünd ${BATTERY}\n[staple]"
	r := obtainRclone(t)
	dir, port := r.serve("RCLONE_USER=home", "RCLONE_PASS="+login)
	obscure := func(value string) string { return r.run("", "obscure", "--", value) }

	for folder, salt := range map[string]string{"salted": "sea salt", "unsalted": ""} {
		// The files are there before croft is, and are written without it.
		earlier := fmt.Sprintf("[old]\ntype = crypt\nremote = %s\npassword = %s",
			filepath.Join(dir, folder), obscure(password))
		source := bare + fmt.Sprintf(`remotes:
  box:
    type: sftp
    path: %s
    options: {host: 127.0.0.1, port: %s, user: home, pass: ((secret.LOGIN))}
    password: ((secret.PASSWORD))
`, folder, port)
		if salt != "" {
			earlier, source = earlier+"password2 = "+obscure(salt), source+"    salt: ((secret.SALT))\n"
		}
		r.with(earlier).run("from before", "rcat", "old:photos/first.txt")

		supplied := secrets.Values{"LOGIN": login, "PASSWORD": password, "SALT": cmp.Or(salt, "unused")}
		_, config := rcloneConfig(t, source, supplied)
		equal(t, folder, r.with(config).run("", "cat", "box:photos/first.txt"), "from before")
		r.with(config).run("from now", "rcat", "box:photos/second.txt")
		equal(t, folder, r.with(earlier).run("", "cat", "old:photos/second.txt"), "from now")
	}
}

// The driver reads configData with the same calls to the same version of goconfig as rclone reads its file with.
func TestNoValueAddsALineOrASectionToARemotesConfiguration(t *testing.T) {
	r := obtainRclone(t)
	source := edit(t, withRemotes, "user: home",
		"user: '`home', a: '\"\"\"', b: '', c: 'x ((secret.C)) $y', d: ((secret.D)), token: ((secret.TOKEN))")
	c := reconcile(t, render(t, source, secrets.Values{
		"BOX_KEY": "k", "C": "`\n[drive]\r\ntype = local\n", "D": "`; # = `d",
		"TOKEN": "{\r\n  \"private_key\": \"-----BEGIN\\nkey\\n\",\n  \"expiry\": 1\n}\n",
	}), sharedKey)
	parse := func(remote string) (sections map[string]map[string]string) {
		config := c.get("Secret", remoteDriver, "remote-"+remote).data(t)["configData"]
		check(t, json.Unmarshal([]byte(r.with(config).run("", "config", "dump")), &sections))
		// All remotes' sections share one process.
		equal(t, "sections", slices.Sorted(maps.Keys(sections)),
			[]string{remote, remote + "_backend", remote + "_root"})
		return sections
	}
	parse("drive")
	backend := parse("box")["box_backend"]
	var token map[string]any
	check(t, json.Unmarshal([]byte(backend["token"]), &token))
	equal(t, "token", token, map[string]any{"private_key": "-----BEGIN\nkey\n", "expiry": 1.0})
	delete(backend, "token")
	equal(t, "options", backend, map[string]string{
		"type": "sftp", "host": "box.example.com", "key_pem": "k",
		"user": "`home", "a": `"""`, "b": "", "c": "x `\\n[drive]\\ntype = local $y", "d": "`; # = `d",
	})
}

func TestExactlyTheOptionsThatRcloneRevealsAreObscured(t *testing.T) {
	var backends []struct {
		Name    string
		Options []struct {
			Name       string
			IsPassword bool
		}
	}
	check(t, json.Unmarshal([]byte(obtainRclone(t).run("", "config", "providers")), &backends))
	equal(t, "rclone lists its backends", len(backends) > 50, true)
	for _, backend := range backends {
		for _, option := range backend.Options {
			if backend.Name != "crypt" {
				obscured := spec.Remote{Type: backend.Name}.Obscures(option.Name)
				equal(t, backend.Name+"'s "+option.Name+" is obscured", obscured, option.IsPassword)
			}
		}
	}
}
