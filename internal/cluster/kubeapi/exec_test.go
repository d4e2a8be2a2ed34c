package kubeapi

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// dump is larger than what the pipes and queues on the way to a command hold.
var dump = bytes.Repeat([]byte("\n\x00a row\xff"), 1<<20)

func TestInputAndOutputArriveWhole(t *testing.T) {
	for _, n := range []node{{}, {lacksShell: true}} {
		for _, input := range [][]byte{nil, []byte("before\n"), dump} {
			var output bytes.Buffer
			err := n.exec(t.Context(), t, bytes.NewReader(input), &output, "cat")
			if err != nil || !bytes.Equal(output.Bytes(), input) {
				t.Errorf("%+v: %d of %d bytes came back (%v)", n, output.Len(), len(input), err)
			}
		}
	}
}

func TestACommandsWordsArriveAsTheyAre(t *testing.T) {
	var output strings.Builder
	err := node{}.exec(t.Context(), t, strings.NewReader(""), &output, "printf", "%s|", "", `$0 "a" *`, "b\n'c")
	if want := "|$0 \"a\" *|b\n'c|"; err != nil || output.String() != want {
		t.Errorf("got %q (%v), want %q", &output, err, want)
	}
}

func TestACommandHasItsContainersVariables(t *testing.T) {
	for _, name := range []string{"PLAIN", "discovery.type", "log-level"} {
		var output strings.Builder
		err := node{variable: name}.exec(t.Context(), t, strings.NewReader(""), &output, "printenv", name)
		if err != nil || output.String() != "set\n" {
			t.Errorf("%s is %q (%v)", name, &output, err)
		}
	}
}

func TestACommandThatClosesAnOutputGetsAllOfItsInput(t *testing.T) {
	for _, script := range []string{`exec cat >"$0"`, `exec 2>&-; cat >"$0"; true`} {
		file := filepath.Join(t.TempDir(), "loaded")
		err := node{variable: "a.b"}.exec(t.Context(), t, bytes.NewReader(dump), nil, "sh", "-c", script, file)
		if loaded, _ := os.ReadFile(file); err != nil || !bytes.Equal(loaded, dump) {
			t.Errorf("%s: %d of %d bytes arrived (%v)", script, len(loaded), len(dump), err)
		}
	}
}

func TestACommandMayLeaveTheEndOfItsInputUnread(t *testing.T) {
	if err := (node{}).exec(t.Context(), t, bytes.NewReader(dump), nil, "head", "-c", "1"); err != nil {
		t.Error(err)
	}
}

func TestWithoutAShellInputThatTheNodeDropsIsAFailure(t *testing.T) {
	err := node{lacksShell: true}.exec(t.Context(), t, rand.Reader, nil, "dd", "of=/dev/null")
	// A node that hangs up on unread input resets the connection, which may cost the status.
	if !errors.Is(err, errInputCut) && !errors.Is(err, errConnectionCut) {
		t.Errorf("got %v", err)
	}
}

func TestACutConnectionIsAFailure(t *testing.T) {
	for _, at := range []stage{beforeUpgrade, inInput, inOutput, beforeStatus, inStatus} {
		for _, n := range []node{{cutAt: at}, {cutAt: at, resets: true}, {cutAt: at, lacksShell: true}} {
			t.Run(fmt.Sprintf("%+v", n), func(t *testing.T) {
				err := n.exec(t.Context(), t, bytes.NewReader(dump[:100_000]), nil, "cat")
				if err == nil || at != beforeUpgrade && !errors.Is(err, errConnectionCut) {
					t.Errorf("got %v", err)
				}
			})
		}
	}
	for _, at := range []stage{beforeStart, inOutput, beforeStatus, inStatus} {
		err := node{cutAt: at}.exec(t.Context(), t, nil, nil, "seq", "10000")
		if !errors.Is(err, errConnectionCut) {
			t.Errorf("with no input, cut %s: got %v", at, err)
		}
	}
}

func TestAFailureSaysWhy(t *testing.T) {
	for _, n := range []node{{}, {lacksShell: true}} {
		// The input never ends, and a command that has failed is not kept waiting for it.
		input, feed := io.Pipe()
		err := n.exec(t.Context(), t, input, nil, "sh", "-c", "echo broken >&2; exit 7")
		feed.Close()
		if want := (exitError{7, "broken"}); !errors.Is(err, want) {
			t.Errorf("%+v: got %v, want %v", n, err, want)
		}
		err = n.exec(t.Context(), t, strings.NewReader(""), nil, "nohow")
		if err == nil || !strings.Contains(err.Error(), "not found") {
			t.Errorf("%+v: with no such program, got %v", n, err)
		}
	}
}

func TestInputThatCannotBeReadIsAFailure(t *testing.T) {
	cause := errors.New("the bucket has gone")
	input := io.MultiReader(strings.NewReader("bef"), iotest.ErrReader(cause))
	if err := (node{}).exec(t.Context(), t, input, nil, "cat"); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestOutputThatCannotBeWrittenIsAFailure(t *testing.T) {
	cause := errors.New("the disk is full")
	full := writerFunc(func([]byte) (int, error) { return 0, cause })
	if err := (node{}).exec(t.Context(), t, bytes.NewReader(dump), full, "cat"); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptIsAFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	interrupting := writerFunc(func(data []byte) (int, error) {
		cancel()
		return len(data), nil
	})
	if err := (node{}).exec(ctx, t, rand.Reader, interrupting, "cat"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// A stalledReader takes nothing for longer than client-go waits before its first ping, as psql does for an index.
type stalledReader struct{ size int }

func (s *stalledReader) Write(data []byte) (int, error) {
	if s.size == 0 {
		time.Sleep(6 * time.Second)
	}
	s.size += len(data)
	return len(data), nil
}

func TestASlowReaderGetsAllOfACommandsOutput(t *testing.T) {
	const size = 1_000_000
	var reader stalledReader
	err := node{frameSize: 1000}.exec(t.Context(), t, nil, &reader, "head", "-c", fmt.Sprint(size), "/dev/zero")
	if err != nil || reader.size != size {
		t.Errorf("%d of %d bytes arrived (%v)", reader.size, size, err)
	}
}
