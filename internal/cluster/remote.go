package cluster

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/croft/croft/internal/cluster/kubeapi"
)

// A remote is what the repository's server shows to the cluster's own credentials.
type remote struct {
	// commit is the branch's, or "" if there is no such branch.
	commit string
	// credentials are the keys of the Secret that Flux fetches with.
	credentials map[string]string
	// unverified is the fingerprint of a host key that the operator's known_hosts did not have.
	unverified string
}

// PublicKey returns the deploy key as a git server takes it, or "" if there is none.
func (r Repository) PublicKey() string {
	signer, err := ssh.ParsePrivateKey([]byte(r.DeployKey))
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
}

func (r Repository) visit(ctx context.Context) (remote, error) {
	ctx, cancel := context.WithTimeout(ctx, kubeapi.RequestTimeout)
	defer cancel()
	address, err := url.Parse(r.URL)
	if err != nil {
		return remote{}, err
	}
	if address.Scheme == "ssh" {
		return r.visitSSH(ctx, address)
	}
	return r.visitHTTP(ctx)
}

func (r Repository) visitHTTP(ctx context.Context) (found remote, err error) {
	refs := strings.TrimSuffix(r.URL, "/") + "/info/refs?service=git-upload-pack"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, refs, nil)
	if err != nil {
		return found, err
	}
	if r.Token != "" {
		found.credentials = map[string]string{"username": "git", "password": r.Token}
		request.SetBasicAuth("git", r.Token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return found, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return found, fmt.Errorf("it answers %s; a private repository needs git.token, or an ssh URL", response.Status)
	}
	found.commit, err = readBranch(response.Body, r.Branch, 2)
	return found, err
}

func (r Repository) visitSSH(ctx context.Context, address *url.URL) (found remote, err error) {
	signer, err := ssh.ParsePrivateKey([]byte(r.DeployKey))
	if err != nil {
		return found, fmt.Errorf("read the deploy key: %w", err)
	}
	host := net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "22"))
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", host)
	if err != nil {
		return found, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	connection, channels, requests, err := ssh.NewClientConn(conn, host, &ssh.ClientConfig{
		User: cmp.Or(address.User.Username(), "git"), Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyAlgorithms: knownAlgorithms(host, conn.RemoteAddr(), signer.PublicKey()),
		HostKeyCallback: func(host string, at net.Addr, key ssh.PublicKey) error {
			found.credentials = map[string]string{
				"identity":    r.DeployKey,
				"known_hosts": knownhosts.Line([]string{host}, key) + "\n",
			}
			known, err := checkHostKey(host, at, key)
			if !known {
				found.unverified = ssh.FingerprintSHA256(key)
			}
			return err
		},
	})
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
		return found, errors.New("it refuses the deploy key; add the key above to the repository, read-only")
	}
	if err != nil {
		return found, err
	}
	session, err := ssh.NewClient(connection, channels, requests).NewSession()
	if err != nil {
		return found, err
	}
	var stdout, stderr strings.Builder
	// A flush packet ends the conversation once the server has listed its branches.
	session.Stdin, session.Stdout, session.Stderr = strings.NewReader("0000"), &stdout, &stderr
	runErr := session.Run("git-upload-pack '" + strings.ReplaceAll(address.Path, "'", `'\''`) + "'")
	if found.commit, err = readBranch(strings.NewReader(stdout.String()), r.Branch, 1); err != nil {
		complaint := cmp.Or(strings.TrimSpace(stderr.String()), fmt.Sprint(runErr))
		return found, fmt.Errorf("it does not serve this repository to the deploy key: %s", complaint)
	}
	return found, nil
}

// lookUpHost returns nil if the operator's known_hosts has this key for a host, and otherwise the keys that it does
// have.
func lookUpHost(host string, at net.Addr, key ssh.PublicKey) error {
	home, _ := os.UserHomeDir() // with none, there is no file either
	if check, _ := knownhosts.New(filepath.Join(home, ".ssh", "known_hosts")); check != nil {
		return check(host, at, key)
	}
	return &knownhosts.KeyError{}
}

// knownAlgorithms has a known host show a key that can be checked. notItsKey is any key that is not the host's.
func knownAlgorithms(host string, at net.Addr, notItsKey ssh.PublicKey) (algorithms []string) {
	if mismatch, ok := errors.AsType[*knownhosts.KeyError](lookUpHost(host, at, notItsKey)); ok {
		for _, known := range mismatch.Want {
			if known.Key.Type() == ssh.KeyAlgoRSA {
				algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
			} else {
				algorithms = append(algorithms, known.Key.Type())
			}
		}
	}
	return algorithms
}

// checkHostKey refuses a key that contradicts the operator's known_hosts, and reports whether that file has it.
func checkHostKey(host string, at net.Addr, key ssh.PublicKey) (known bool, err error) {
	err = lookUpHost(host, at, key)
	mismatch, ok := errors.AsType[*knownhosts.KeyError](err)
	switch {
	case !ok:
		return err == nil, err
	case len(mismatch.Want) > 0:
		return false, errors.New("its host key is not the one in ~/.ssh/known_hosts")
	}
	return false, nil
}

// readBranch finds a branch in git's list of references, which ends after a number of flush packets.
func readBranch(list io.Reader, branch string, flushes int) (commit string, err error) {
	reader := bufio.NewReader(list)
	for flushes > 0 {
		var header [4]byte
		if _, err := io.ReadFull(reader, header[:]); err != nil {
			return "", errors.New("it does not answer as a git server")
		}
		size, err := strconv.ParseUint(string(header[:]), 16, 16)
		if err != nil {
			return "", errors.New("it does not answer as a git server")
		}
		if size <= uint64(len(header)) {
			flushes--
			continue
		}
		packet := make([]byte, int(size)-len(header))
		if _, err := io.ReadFull(reader, packet); err != nil {
			return "", err
		}
		// The first reference has the server's capabilities after a NUL.
		line, _, _ := strings.Cut(strings.TrimSpace(string(packet)), "\x00")
		if hash, name, _ := strings.Cut(line, " "); name == "refs/heads/"+branch {
			commit = hash
		}
	}
	return commit, nil
}
