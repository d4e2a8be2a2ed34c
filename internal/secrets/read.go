package secrets

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/croft/croft/internal/textfile"
)

// maxSize keeps a value within what Linux passes in one environment variable.
const maxSize = 100 << 10

var (
	errTooLong = fmt.Errorf("the value is longer than %d KiB", maxSize>>10)
	errNotText = errors.New(
		"the value is not UTF-8 text; save it as UTF-8, or encode binary data, for example with base64")
)

// Read returns the value in a file or a pipe, as UTF-8 with plain line ends. The line ends after a single line are
// echo's or an editor's, and are dropped. Several lines, such as a key, are kept whole.
func Read(r io.Reader) (string, error) {
	const limit = textfile.MiB // more than any encoding makes of maxSize
	data, err := textfile.Read(r, limit)
	if err != nil {
		return "", err
	}
	value, err := textfile.Decode("", data, limit)
	switch line := strings.TrimRight(value, "\r\n"); {
	case len(data) > limit:
		return "", errTooLong
	case err != nil:
		return "", errNotText
	case !strings.Contains(line, "\n"):
		return line, nil
	}
	return value, nil
}
