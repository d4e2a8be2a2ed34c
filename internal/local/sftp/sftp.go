// Package sftp is the ssh that a server's restic runs to reach an sftp: repository.
//
// restic reads an app's files in a user namespace. OpenSSH does not start there, since its user has no name, and it
// would take its key from a home folder, which no backup brings back. This signs in with a secret instead.
package sftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

const (
	connectTimeout = 30 * time.Second
	// keepAliveInterval keeps a server from ending a session in which restic has had nothing to send for a while.
	keepAliveInterval = time.Minute
)

// A Login is how to sign in, and how to know the server.
type Login struct {
	// Secret is a private key with no passphrase, or else a password.
	Secret string
	// KnownHosts is a file in OpenSSH's format. A server that it lacks is added, and one whose key differs is refused.
	KnownHosts string
}

// Connect joins input and output to a server's sftp subsystem. It takes the arguments that restic gives ssh.
func Connect(ctx context.Context, login Login, args []string, input io.Reader, output io.Writer) error {
	flags := pflag.NewFlagSet("ssh", pflag.ContinueOnError)
	port, user := flags.StringP("port", "p", "22", ""), flags.StringP("user", "l", "", "")
	subsystem := flags.StringP("subsystem", "s", "sftp", "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	client, err := login.dial(ctx, *user, net.JoinHostPort(flags.Arg(0), *port))
	if err != nil {
		return err
	}
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()
	go keepAlive(client)

	session, err := client.NewSession()
	if err != nil {
		return err
	}
	requests, requestsErr := session.StdinPipe()
	answers, answersErr := session.StdoutPipe()
	if err := errors.Join(requestsErr, answersErr, session.RequestSubsystem(*subsystem)); err != nil {
		return fmt.Errorf("start sftp: %w", err)
	}
	go func() {
		_, _ = io.Copy(requests, input) // restic notices an answer that does not come
		requests.Close()
	}()
	_, err = io.Copy(output, answers)
	return err
}

func keepAlive(client *ssh.Client) {
	for range time.Tick(keepAliveInterval) {
		if _, _, err := client.SendRequest("keepalive@openssh.com", true, nil); err != nil {
			return
		}
	}
}

func (l Login) dial(ctx context.Context, user, address string) (*ssh.Client, error) {
	method := ssh.Password(l.Secret)
	if strings.Contains(l.Secret, "PRIVATE KEY-----") {
		key, err := ssh.ParsePrivateKey([]byte(l.Secret))
		if err != nil {
			return nil, fmt.Errorf("read backup.key: %w", err)
		}
		method = ssh.PublicKeys(key)
	}
	connection, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(connectTimeout, func() { connection.Close() }).Stop()
	config := &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{method}, HostKeyCallback: l.checkHost}
	secured, channels, requests, err := ssh.NewClientConn(connection, address, config)
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(secured, channels, requests), nil
}

func (l Login) checkHost(host string, remote net.Addr, key ssh.PublicKey) error {
	file, err := os.OpenFile(l.KnownHosts, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	check, err := knownhosts.New(l.KnownHosts)
	if err != nil {
		return err
	}
	err = check(host, remote, key)
	switch mismatch, isMismatch := errors.AsType[*knownhosts.KeyError](err); {
	case !isMismatch:
		return err
	case len(mismatch.Want) > 0:
		return fmt.Errorf("the host has another key than before, %s; if that is right, delete line %d of %s",
			ssh.FingerprintSHA256(key), mismatch.Want[0].Line, l.KnownHosts)
	}
	_, err = fmt.Fprintln(file, knownhosts.Line([]string{host}, key))
	return err
}
