package kubeapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// A stage is a point of an exec at which a node can lose its connection.
type stage string

const (
	beforeUpgrade stage = "before the upgrade"
	beforeStart   stage = "before the command starts"
	inInput       stage = "in the input"
	inOutput      stage = "in the output"
	beforeStatus  stage = "before the status"
	inStatus      stage = "in the status"
)

// A node answers an exec as containerd does, in ServeExec and ExecIO.Attach, and runs the command here.
type node struct {
	lacksShell bool
	cutAt      stage
	// resets makes it reset the streams, as at its idle timeout. Otherwise it just hangs up, as a proxy does.
	resets bool
	// frameSize bounds what it passes on at once.
	frameSize int
	// variable is the name of one that the container has, with the value "set".
	variable string
}

type socketKey struct{}

// exec has a client run a command on the node.
func (n node) exec(ctx context.Context, t *testing.T, stdin io.Reader, stdout io.Writer, command ...string) error {
	t.Helper()
	server := httptest.NewUnstartedServer(n)
	server.Config.ConnContext = func(ctx context.Context, socket net.Conn) context.Context {
		return context.WithValue(ctx, socketKey{}, socket)
	}
	server.Start()
	defer server.Close()
	client, err := New("test", &rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "diary"}}}}
	pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: n.variable, Value: "set"}}
	pod.Namespace, pod.Name = "diary", "diary-1"
	return client.Exec(ctx, pod, stdin, stdout, command)
}

func (n node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	socket := r.Context().Value(socketKey{}).(net.Conn)
	if n.cutAt == beforeUpgrade {
		socket.Close()
		return
	}
	connection, streams := acceptStreams(w, r)
	if connection == nil {
		return
	}
	defer connection.Close()
	reach := func(s stage) {
		if s == n.cutAt && n.resets {
			connection.Close()
		}
		if s == n.cutAt {
			socket.Close()
		}
	}
	reach(beforeStart)
	status, _ := json.Marshal(statusOf(n.run(r.URL.Query()["command"], streams, reach)))
	reach(beforeStatus)
	// The client is the judge of what arrives.
	_, _ = streams[corev1.StreamTypeError].Write(status[:len(status)-1])
	reach(inStatus)
	_, _ = streams[corev1.StreamTypeError].Write(status[len(status)-1:])
}

func acceptStreams(w http.ResponseWriter, r *http.Request) (httpstream.Connection, map[string]httpstream.Stream) {
	if _, err := httpstream.Handshake(r, w, []string{remotecommand.StreamProtocolV4Name}); err != nil {
		return nil, nil
	}
	expected := 3
	if r.URL.Query().Get("stdin") == "true" {
		expected++
	}
	opened := make(chan httpstream.Stream, expected)
	connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r,
		func(stream httpstream.Stream, replied <-chan struct{}) error {
			go func() {
				<-replied
				opened <- stream
			}()
			return nil
		})
	streams := map[string]httpstream.Stream{}
	for range expected {
		stream := <-opened
		streams[stream.Headers().Get(corev1.StreamType)] = stream
	}
	return connection, streams
}

func (n node) run(command []string, streams map[string]httpstream.Stream, reach func(stage)) error {
	if n.lacksShell && command[0] == "/bin/sh" {
		return errors.New(`OCI runtime exec failed: exec failed: unable to start container process: ` +
			`exec: "/bin/sh": stat /bin/sh: no such file or directory: unknown`)
	}
	cmd := exec.Command(command[0], command[1:]...)
	if n.variable != "" {
		cmd.Env = append(cmd.Environ(), n.variable+"=set")
	}
	stdin, stdinErr := cmd.StdinPipe()
	stdout, stdoutErr := cmd.StdoutPipe()
	stderr, stderrErr := cmd.StderrPipe()
	if err := errors.Join(stdinErr, stdoutErr, stderrErr, cmd.Start()); err != nil {
		return err
	}
	pass := func(to io.WriteCloser, from io.Reader, midway stage) {
		if _, err := io.CopyN(to, from, 1000); err == nil {
			reach(midway)
		}
		frame := make([]byte, cmp.Or(n.frameSize, 32<<10))
		_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, frame)
		to.Close()
	}
	if input := streams[corev1.StreamTypeStdin]; input != nil {
		go pass(stdin, input, inInput)
	} else {
		stdin.Close()
	}
	var outputs sync.WaitGroup
	for kind, output := range map[string]io.ReadCloser{
		corev1.StreamTypeStdout: stdout, corev1.StreamTypeStderr: stderr,
	} {
		outputs.Go(func() {
			pass(streams[kind], output, inOutput)
			output.Close()
			stdin.Close() // this is where containerd loses input
		})
	}
	outputs.Wait()
	return cmd.Wait()
}

func statusOf(err error) metav1.Status {
	if err == nil {
		return metav1.Status{Status: metav1.StatusSuccess}
	}
	status := metav1.Status{Status: metav1.StatusFailure, Reason: metav1.StatusReasonInternalError}
	status.Message = "error executing command in container: " + err.Error()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		cause := metav1.StatusCause{Type: remotecommand.ExitCodeCauseType, Message: strconv.Itoa(exit.ExitCode())}
		status.Reason = remotecommand.NonZeroExitCodeReason
		status.Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{cause}}
	}
	return status
}
