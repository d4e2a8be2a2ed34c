package programs

import (
	"os/exec"
	"strings"
	"testing"
)

func TestExplanationIsBriefAndHoldsNoPassword(t *testing.T) {
	exit := exec.Command("sh", "-c", "exit 3").Run()
	noise := strings.Repeat("noise\n", 100)
	for output, want := range map[string]string{
		noise + strings.Repeat("x", 1000) + "\n\ngo: downloading example.com/b v1.0.0\n": "go failed: exit status 3" +
			strings.Repeat("\n    noise", tailLines-1) + "\n    " + strings.Repeat("x", quoteWidth),
		noise + "https://ann:s3@cret@mirror.example/a: dial tcp\n" + noise: "a mirror with GOPROXY" +
			"\n    https://***@mirror.example/a: dial tcp",
	} {
		if got := goTool.explain(exit, output).Error(); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}
