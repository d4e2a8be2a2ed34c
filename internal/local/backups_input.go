package local

import (
	"fmt"
	"io"
)

// A commandInput is the standard input of a command, which cannot tell a failure to read it from its end.
type commandInput struct {
	source io.Reader
	failed chan error
}

// feedCommand copies source, which may be nil, to a command's pipe in the background, and then closes that.
func feedCommand(pipe io.WriteCloser, source io.Reader) commandInput {
	input := commandInput{source, make(chan error, 1)}
	go func() {
		if source != nil {
			_, _ = io.Copy(pipe, input) // Read notes its own failure, and a command that stops reading says why
		}
		pipe.Close()
	}()
	return input
}

func (in commandInput) Read(data []byte) (int, error) {
	size, err := in.source.Read(data)
	if err != nil && err != io.EOF {
		in.failed <- fmt.Errorf("read the command's input: %w", err)
	}
	return size, err
}

// failure returns what cut the input short, once the command has ended.
func (in commandInput) failure() error {
	select {
	case err := <-in.failed:
		return err
	default:
		return nil
	}
}
