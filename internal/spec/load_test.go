package spec

import (
	"os"
	"testing"
)

func TestExamplesLoad(t *testing.T) {
	for _, name := range []string{"testdata/minimal.yaml", "testdata/full.yaml", "starter.yaml"} {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Parse(data, t.TempDir()); err != nil {
			t.Errorf("%s:\n%v", name, err)
		}
	}
}
