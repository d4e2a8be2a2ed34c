package spec

import (
	"errors"

	"github.com/croft/croft/internal/textfile"
)

// maxFileSize bounds croft.yaml and each file that it names. It is also the most that a ConfigMap holds.
const maxFileSize = textfile.MiB

// toText returns a file as UTF-8 with plain line ends.
func toText(file string, data []byte) (string, *Problem) {
	text, err := textfile.Decode(file, data, maxFileSize)
	if e, ok := errors.AsType[*textfile.Error](err); ok {
		return "", new(place{file, e.Line, e.Column}.problem(nil, e.Reason))
	}
	return text, nil
}
