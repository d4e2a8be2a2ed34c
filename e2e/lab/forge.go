//go:build full

package lab

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// GitHost serves the tests' repositories, as ssh://git@git.example.com/OWNER/NAME.git. The first push creates one.
const GitHost = "git.example.com"

// forgeHosts is the line of a hosts file that leads every name that the forge answers for to it.
func forgeHosts() string {
	return strings.Join(append([]string{forgeAddress, GitHost, Registry}, mirroredHosts...), " ")
}

// A forge serves git over SSH. The workstation may push, and a deploy key may only fetch.
type forge struct {
	host       *Host
	dir        string
	hostKey    ssh.Signer
	operator   ssh.PublicKey
	deployKeys sync.Map // by fingerprint
}

// AddDeployKey lets a key fetch from every repository on GitHost.
func (l *Lab) AddDeployKey(key ssh.PublicKey) {
	l.forge.deployKeys.Store(ssh.FingerprintSHA256(key), true)
}

// knownHosts returns GitHost's line for a known_hosts file.
func (l *Lab) knownHosts() string {
	return knownhosts.Line([]string{GitHost}, l.forge.hostKey.PublicKey()) + "\n"
}

// newSSHKey returns a new key, and the text of a file that holds it.
func newSSHKey() (ssh.Signer, []byte, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return nil, nil, err
	}
	signer, err := ssh.NewSignerFromKey(key)
	return signer, pem.EncodeToMemory(block), err
}

func (l *Lab) startForge(ctx context.Context) error {
	hostKey, _, hostErr := newSSHKey()
	operator, identity, operatorErr := newSSHKey()
	if err := errors.Join(hostErr, operatorErr); err != nil {
		return err
	}
	l.forge = &forge{
		host:     l.Workstation,
		dir:      filepath.Join(l.dir, "forge"),
		hostKey:  hostKey,
		operator: operator.PublicKey(),
	}
	if err := l.setUpGit(identity); err != nil {
		return err
	}
	listener, err := l.Workstation.Listen(forgeAddress + ":22")
	if err != nil {
		return err
	}
	l.onClose(listener.Close)
	go l.forge.serve(listener)
	return l.startMirror(ctx)
}

// setUpGit makes the workstation's git one that can commit, and push to the forge.
func (l *Lab) setUpGit(identity []byte) error {
	home := l.Workstation.dir
	config, err := writeConfig(home, "gitconfig", struct{ Home, CA string }{home, l.authority.file()})
	l.Workstation.env = append(l.Workstation.env, "GIT_CONFIG_GLOBAL="+config, "GIT_CONFIG_NOSYSTEM=1")
	return errors.Join(err,
		os.WriteFile(filepath.Join(home, "identity"), identity, 0o600),
		os.WriteFile(filepath.Join(home, "known_hosts"), []byte(l.knownHosts()), 0o600))
}

func (f *forge) serve(listener net.Listener) {
	config := &ssh.ServerConfig{PublicKeyCallback: f.admit}
	config.AddHostKey(f.hostKey)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go f.serveConnection(conn, config)
	}
}

const mayPush = "may-push"

func (f *forge) admit(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
	fingerprint := ssh.FingerprintSHA256(key)
	if fingerprint == ssh.FingerprintSHA256(f.operator) {
		return &ssh.Permissions{Extensions: map[string]string{mayPush: "yes"}}, nil
	}
	if _, ok := f.deployKeys.Load(fingerprint); ok {
		return new(ssh.Permissions), nil
	}
	return nil, errors.New("unknown key")
}

// serveConnection has nobody to tell of a failure but the client, who sees the connection end.
func (f *forge) serveConnection(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	client, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		go f.session(channel, requests, client.Permissions.Extensions[mayPush] != "")
	}
}

func (f *forge) session(channel ssh.Channel, requests <-chan *ssh.Request, mayPush bool) {
	defer channel.Close()
	for request := range requests {
		var exec struct{ Command string }
		ok := request.Type == "exec" && ssh.Unmarshal(request.Payload, &exec) == nil
		if err := request.Reply(ok, nil); err != nil || !ok {
			continue
		}
		var exit struct{ Status uint32 }
		if err := f.run(exec.Command, channel, mayPush); err != nil {
			fmt.Fprintln(channel.Stderr(), err)
			exit.Status = 1
		}
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
		return
	}
}

var gitCommand = regexp.MustCompile(`^git-(upload-pack|receive-pack) '/?([\w-]+/[\w-]+)(?:\.git)?'$`)

func (f *forge) run(command string, channel ssh.Channel, mayPush bool) error {
	match := gitCommand.FindStringSubmatch(command)
	if match == nil {
		return fmt.Errorf("%s is not a git command", command)
	}
	ctx, service, repository := context.Background(), match[1], filepath.Join(f.dir, match[2])
	if service == "receive-pack" {
		if !mayPush {
			return errors.New("a deploy key cannot push")
		}
		if _, err := f.host.Run(ctx, "git", "init", "--bare", repository); err != nil {
			return err
		}
	}
	cmd := f.host.Command(ctx, "git", service, repository)
	cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
	// With the channel as Stdin, Run would wait for the client to hang up, while the client waits for the exit status.
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		defer input.Close()
		_, _ = io.Copy(input, channel)
	}()
	return cmd.Run()
}
