package backup

import (
	"io"
	"strings"
	"testing"
)

func TestADumpThatEndsEarlyIsNotTakenForWhole(t *testing.T) {
	const dump = "before\n"
	size := int64(len(dump))
	for arrived, isWhole := range map[string]bool{dump: true, "bef": false, "": false} {
		if err := copyWhole(io.Discard, strings.NewReader(arrived), size); (err == nil) != isWhole {
			t.Errorf("with %q: %v", arrived, err)
		}
	}
}
