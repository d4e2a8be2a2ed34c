package kubeapi

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ownFile returns the file that holds a context, or "" if that has others too, which a new copy must not replace.
func ownFile(config *clientcmdapi.Config, context string) string {
	file := config.Contexts[context].LocationOfOrigin
	for name, other := range config.Contexts {
		if name != context && other.LocationOfOrigin == file {
			return ""
		}
	}
	return file
}

// ClientCertificate returns the certificate that the kubeconfig signs in with, or nil.
func (c *Client) ClientCertificate() *x509.Certificate {
	text := c.config.CertData
	if len(text) == 0 {
		text, _ = os.ReadFile(c.config.CertFile) // there may be none
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes) // the connection would have refused a bad one
	return certificate
}

// ServerCertificate returns the certificate that the API has answered with, or nil.
func (c *Client) ServerCertificate() *x509.Certificate { return c.serverCertificate.Load() }

// isTunnelled reports whether the kubeconfig is k3s's own, unchanged. Away from the server, SSH has to carry that.
func (c *Client) isTunnelled() bool { return c.server == "https://127.0.0.1:6443" }

// host returns the server as ssh has to be told it, or a placeholder.
func (c *Client) host() string {
	if c.isTunnelled() {
		return "SERVER"
	}
	server, _ := url.Parse(c.server) // New made it from a URL
	return server.Hostname()
}

// RestartCommand returns the command that has the server renew its certificates.
func (c *Client) RestartCommand() string { return "ssh -t " + c.host() + " sudo systemctl restart k3s" }

// CopyCommand returns the command that fetches the server's kubeconfig again. If it fails, the old copy stays.
func (c *Client) CopyCommand() string {
	read := "sed s/127.0.0.1/" + c.host() + "/"
	if c.isTunnelled() {
		read = "cat"
	}
	const fetch = "(umask 077; ssh %s sudo %s /etc/rancher/k3s/k3s.yaml >%[3]s.new) && mv %[3]s.new %[3]s"
	if c.file == "" {
		const file = "~/.kube/croft.yaml"
		return fmt.Sprintf("mkdir -p ~/.kube && "+fetch+" && export KUBECONFIG=%[3]s", c.host(), read, file)
	}
	return fmt.Sprintf(fetch, c.host(), read, "'"+strings.ReplaceAll(c.file, "'", `'\''`)+"'")
}

// explainTunnel adds the way out to the error of a request, if nothing listens where a tunnel would.
func (c *Client) explainTunnel(err error) error {
	if !c.isTunnelled() || !errors.Is(err, syscall.ECONNREFUSED) {
		return err
	}
	return fmt.Errorf("%w\nIf you reach the cluster through SSH, keep this running in another terminal:\n"+
		"  ssh -N -L 6443:127.0.0.1:6443 %s", err, c.host())
}

// explainExpiry replaces the error of a request by a plain one, if its cause is a certificate that has expired.
func (c *Client) explainExpiry(err error) error {
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	// x509 gives the same reason for one that is not valid yet.
	if isInvalid && invalid.Reason == x509.Expired && time.Now().After(invalid.Cert.NotAfter) {
		return fmt.Errorf("the certificate of the cluster %s expired on %s. Have k3s renew it with:\n  %s\n"+
			"Then copy the kubeconfig again with:\n  %s",
			c.Context, invalid.Cert.NotAfter.Format(time.DateOnly), c.RestartCommand(), c.CopyCommand())
	}
	// A server refuses a client's certificate either in the handshake, or with 401.
	_, distrustsServer := errors.AsType[*tls.CertificateVerificationError](err)
	_, noAnswer := errors.AsType[*url.Error](err)
	mayBeRefusal := apierrors.IsUnauthorized(err) || noAnswer && !distrustsServer && !errors.Is(err, context.Canceled)
	if !mayBeRefusal {
		return err
	}
	own := c.ClientCertificate()
	if own == nil || time.Now().Before(own.NotAfter) {
		return err
	}
	return fmt.Errorf("%w\nYour kubeconfig's certificate expired on %s. Copy it again with:\n  %s\n"+
		"If the new copy has expired too, have k3s renew it first with:\n  %s",
		err, own.NotAfter.Format(time.DateOnly), c.CopyCommand(), c.RestartCommand())
}

// NodeMetrics returns what a node's kubelet serves at /metrics.
func (c *Client) NodeMetrics(ctx context.Context, node string) (io.ReadCloser, error) {
	return c.open(ctx, http.MethodGet, "/api/v1/nodes/"+node+"/proxy/metrics", "", nil)
}
