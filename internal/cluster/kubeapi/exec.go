package kubeapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/client-go/util/exec"
	streaming "k8s.io/streaming/pkg/httpstream/spdy"
)

// An exitError is that of a command in a pod.
type exitError struct {
	code   int
	output string
}

func (e exitError) Error() string { return fmt.Sprintf("%s (exit status %d)", e.output, e.code) }
func (e exitError) ExitCode() int { return e.code }

// Exec runs a command in a pod's first container. Either stream may be nil.
func (c *Client) Exec(ctx context.Context, pod *corev1.Pod, stdin io.Reader, stdout io.Writer, command []string) error {
	query := url.Values{
		"container": {pod.Spec.Containers[0].Name}, "command": command,
		"stdin": {strconv.FormatBool(stdin != nil)}, "stdout": {"true"}, "stderr": {"true"},
	}
	address := fmt.Sprintf("%s/api/v1/namespaces/%s/pods/%s/exec?%s", c.server, pod.Namespace, pod.Name, query.Encode())
	at, err := url.Parse(address)
	if err != nil {
		return err
	}
	executor, err := c.executor(at)
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{
		Stdin: stdin, Stdout: cmp.Or(stdout, io.Discard), Stderr: &stderr,
	})
	if exit, ok := errors.AsType[exec.CodeExitError](err); ok {
		return exitError{exit.Code, strings.TrimSpace(stderr.String())}
	}
	if err != nil {
		return fmt.Errorf("run %s in %s: %w", command[0], pod.Name, err)
	}
	return nil
}

// executor is client-go's own, without its pings. A ping that reaches the node after the command has ended resets the
// connection, and what a slow reader had not yet taken of the output is then lost, with no error.
func (c *Client) executor(at *url.URL) (remotecommand.Executor, error) {
	tlsConfig, err := rest.TLSConfigFor(c.config)
	if err != nil {
		return nil, err
	}
	settings := streaming.RoundTripperConfig{TLS: tlsConfig, Proxier: c.config.Proxy}
	upgrader, err := streaming.NewRoundTripperWithConfig(settings)
	if err != nil {
		return nil, err
	}
	transport, err := rest.HTTPWrappersForConfig(c.config, upgrader)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewSPDYExecutorForTransports(
		transport, spdy.NewUpgraderForStreaming(upgrader), http.MethodPost, at)
}
