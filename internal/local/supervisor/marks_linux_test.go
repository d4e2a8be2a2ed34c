package supervisor

import (
	"bufio"
	"os/exec"
	"slices"
	"testing"
)

func TestTheMarksOfASupervisorInASystemContainerAreNotOurs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	start := func(setUp string) int {
		cmd := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--mount",
			"sh", "-ec", setUp+"; echo ready; read -r line", "sh", dir)
		cmd.Env = append(cmd.Environ(), markVariable+"="+dir+"/p.out")
		_, inErr := cmd.StdinPipe()
		output, outErr := cmd.StdoutPipe()
		if inErr != nil || outErr != nil {
			t.Fatal(inErr, outErr)
		}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
		if !bufio.NewScanner(output).Scan() {
			t.Fatalf("%s has failed in new namespaces", setUp)
		}
		return cmd.Process.Pid
	}
	ours := start("true")
	start(`mount -t tmpfs tmpfs "$1"`)
	for _, prefix := range []string{dir + "/", dir + "/p.out"} {
		if got := marked(prefix); !slices.Equal(got, []int{ours}) {
			t.Errorf("%s marks %v, want only %d", prefix, got, ours)
		}
	}
}
