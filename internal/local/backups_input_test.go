package local

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
)

func TestACommandFailsIfItsInputCannotBeRead(t *testing.T) {
	t.Parallel()
	b, cause := &Backups{env: os.Environ()}, errors.New("the bucket has gone")
	if err := b.Run(t.Context(), strings.NewReader("before"), nil, "cat"); err != nil {
		t.Errorf("with a whole input: %v", err)
	}
	cut := io.MultiReader(strings.NewReader("bef"), iotest.ErrReader(cause))
	if err := b.Run(t.Context(), cut, nil, "cat"); !errors.Is(err, cause) {
		t.Errorf("with an input that fails: %v", err)
	}
}
