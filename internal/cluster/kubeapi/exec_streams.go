package kubeapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
)

var (
	errConnectionCut = errors.New("the connection ended before the node said how the command did")
	errInputCut      = errors.New("the command ended, or closed its output, before it had all of its input")
)

// A startError is what a node says when it could not start the shell.
type startError string

func (e startError) Error() string { return string(e) }

// An execution is one attempt to run a command. It stands in for client-go's executor, which takes a connection that
// was cut for a success, and only logs a failure to read the input or to write the output.
type execution struct {
	command []string
	stdin   io.Reader
	stdout  io.Writer
	// inShell is set if the command runs under [keepInputOpen].
	inShell bool
}

// execStreams are those of one command. A stream ends in the same way whether it is complete or was cut.
type execStreams struct {
	status, stdin, stdout, stderr httpstream.Stream
}

// openStreams opens them all, upon which the node starts the command.
func openStreams(connection httpstream.Connection, withInput bool) (streams execStreams, err error) {
	open := func(kind string) (stream httpstream.Stream) {
		if err == nil {
			header := http.Header{}
			header.Set(corev1.StreamType, kind)
			stream, err = connection.CreateStream(header)
		}
		return stream
	}
	streams.status = open(corev1.StreamTypeError)
	if withInput {
		streams.stdin = open(corev1.StreamTypeStdin)
	}
	streams.stdout = open(corev1.StreamTypeStdout)
	streams.stderr = open(corev1.StreamTypeStderr)
	return streams, err
}

// over runs the command over a connection. The node sends the status after all of the output, so it vouches for that.
func (e execution) over(connection httpstream.Connection) error {
	streams, err := openStreams(connection, e.stdin != nil)
	if err != nil {
		return fmt.Errorf("open the command's streams: %w", err)
	}
	var status, stderr bytes.Buffer
	var outputClosed atomic.Bool
	var reading sync.WaitGroup
	// Reading a stream never fails.
	reading.Go(func() { _, _ = status.ReadFrom(streams.status) })
	reading.Go(func() {
		_, _ = stderr.ReadFrom(streams.stderr)
		outputClosed.Store(true)
	})

	started := true
	if e.inShell {
		_, err := io.CopyN(io.Discard, streams.stdout, 1)
		started = err == nil
	}
	sent := make(chan error, 1)
	switch {
	case e.stdin == nil:
		sent <- nil
	case !started:
		sent <- errInputCut
	default:
		go func() {
			sent <- send(streams.stdin, e.stdin, &outputClosed)
			streams.stdin.Close()
		}()
	}
	_, outputErr := io.Copy(e.stdout, streams.stdout)
	if outputErr != nil {
		outputErr = fmt.Errorf("pass on its output: %w", outputErr)
		// A command whose output nobody reads would wait for ever, with any locks that it holds.
		_, _ = io.Copy(io.Discard, streams.stdout)
	}
	outputClosed.Store(true)
	reading.Wait()

	if err := outcome(status.Bytes(), strings.TrimSpace(stderr.String()), started); err != nil {
		return err
	}
	return cmp.Or(<-sent, outputErr)
}

// send copies a command's input to the node, which drops whatever comes after the command has closed an output.
func send(node io.Writer, input io.Reader, outputClosed *atomic.Bool) error {
	buffer := make([]byte, 32<<10)
	for {
		size, readErr := input.Read(buffer)
		if size > 0 {
			if outputClosed.Load() {
				return errInputCut
			}
			if _, err := node.Write(buffer[:size]); err != nil {
				return errInputCut
			}
		}
		if readErr == io.EOF { // an error that only wraps it is a failure
			return nil
		} else if readErr != nil {
			return fmt.Errorf("read its input: %w", readErr)
		}
	}
}

// outcome returns the error that a node's status stands for. complaint is what the command wrote to its error stream.
func outcome(message []byte, complaint string, started bool) error {
	var status metav1.Status
	if err := json.Unmarshal(message, &status); err != nil {
		if complaint != "" {
			return fmt.Errorf("%w; it had printed: %s", errConnectionCut, complaint)
		}
		return errConnectionCut
	}
	if status.Status == metav1.StatusSuccess {
		return nil
	}
	if status.Reason == remotecommand.NonZeroExitCodeReason && status.Details != nil {
		for _, cause := range status.Details.Causes {
			if code, err := strconv.Atoi(cause.Message); err == nil && cause.Type == remotecommand.ExitCodeCauseType {
				return exitError{code, complaint}
			}
		}
	}
	if !started {
		return startError(status.Message)
	}
	return errors.New(cmp.Or(status.Message, string(message)))
}
