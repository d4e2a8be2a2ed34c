package kubeapi

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
	streaming "k8s.io/streaming/pkg/httpstream/spdy"
)

// An exitError is that of a command in a pod.
type exitError struct {
	code   int
	output string
}

func (e exitError) Error() string { return fmt.Sprintf("%s (exit status %d)", e.output, e.code) }
func (e exitError) ExitCode() int { return e.code }

const shell = "/bin/sh"

// keepInputOpen is the script under which a command that has an input runs.
//
// containerd ends a command's input as soon as its output or its error stream is closed, and still reports success
// (https://github.com/containerd/containerd/issues/12734). `dd of=FILE` closes its output, and so does BusyBox's
// `sh -c 'cat >FILE'`. The script keeps both open until the command has ended. It first prints one byte, which shows
// that there is a shell. After a success it reads what input is left, such as an archive's padding, since sending that
// to a node that has hung up could cost the status.
//
//go:embed keep_input_open.sh
var keepInputOpen string

// Exec runs a command in a pod's first container. Either stream may be nil. It succeeds only if the node says that the
// command did, all of stdin was sent while the node still took it, and stdout took all of the output.
func (c *Client) Exec(ctx context.Context, pod *corev1.Pod, stdin io.Reader, stdout io.Writer, command []string) error {
	run := execution{command: command, stdin: stdin, stdout: cmp.Or(stdout, io.Discard)}
	run.inShell = stdin != nil && !shellHidesVariables(pod.Spec.Containers[0], command)
	err := c.execute(ctx, pod, run)
	if refusal, ok := errors.AsType[startError](err); ok && strings.Contains(string(refusal), shell) {
		// The image has no shell. Nothing has run, and none of the input has been read.
		run.inShell = false
		err = c.execute(ctx, pod, run)
	}
	if _, exited := errors.AsType[exitError](err); err == nil || exited {
		return err
	}
	return fmt.Errorf("run %s in %s: %w", command[0], pod.Name, err)
}

// shellHidesVariables reports whether a shell would cost a command variables that it otherwise has. dash and BusyBox
// do not pass on one with a name like discovery.type.
func shellHidesVariables(container corev1.Container, command []string) bool {
	hasOddName := func(variable corev1.EnvVar) bool { return strings.ContainsAny(variable.Name, ".-") }
	return path.Base(command[0]) != "sh" && slices.ContainsFunc(container.Env, hasOddName)
}

func (c *Client) execute(ctx context.Context, pod *corev1.Pod, run execution) error {
	command := run.command
	if run.inShell {
		command = slices.Concat([]string{shell, "-c", keepInputOpen, "sh"}, command)
	}
	query := url.Values{
		"container": {pod.Spec.Containers[0].Name}, "command": command,
		"stdin": {strconv.FormatBool(run.stdin != nil)}, "stdout": {"true"}, "stderr": {"true"},
	}
	address := fmt.Sprintf("%s/api/v1/namespaces/%s/pods/%s/exec?%s", c.server, pod.Namespace, pod.Name, query.Encode())
	connection, err := c.upgrade(ctx, address)
	if err != nil {
		return err
	}
	// Closing waits for its turn to write, behind any input that the command is not reading.
	defer func() { go connection.Close() }()
	ended := make(chan error, 1)
	go func() { ended <- run.over(connection) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// upgrade connects as client-go does, without its pings. A ping that reaches the node after the command has ended
// resets the connection, and what a slow reader had not yet taken of the output is then lost.
func (c *Client) upgrade(ctx context.Context, address string) (httpstream.Connection, error) {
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
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return nil, err
	}
	// Before version 4 of the protocol, a node said nothing of a success.
	connection, _, err := spdy.NegotiateStreaming(spdy.NewUpgraderForStreaming(upgrader),
		&http.Client{Transport: transport}, request, remotecommand.StreamProtocolV4Name)
	return connection, err
}
