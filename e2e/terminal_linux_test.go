package e2e

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// onTerminal runs croft with a terminal for its input, on which text has been typed, and returns what it prints.
func (p *platform) onTerminal(typed string, args ...string) string {
	p.TB.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(p.TB, err)
	defer keyboard.Close()
	must(p.TB, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	must(p.TB, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(p.TB, err)
	defer terminal.Close()
	_, err = keyboard.WriteString(typed)
	must(p.TB, err)
	cmd := p.Command(args...)
	cmd.Stdin = terminal
	out, _ := cmd.CombinedOutput() // a refusal is in the output
	return string(out)
}

func TestInitAsksOnATerminalUntilEachAnswerIsGood(t *testing.T) {
	t.Parallel()
	p := makePlatform(t, "")
	output := p.onTerminal("my home\nExample.org\n192.168.77.10\n\n", "init", "--server", "--email", "kim@example.org")
	contains(t, output, "expected a domain", "[192.168.77.0/24]", "*.in.example.org")
	contains(t, p.Read("croft.yaml"), "domain: example.org", "kim@example.org", "private: [192.168.77.0/24]")
}

func TestSetAsksOnATerminalBeforeItReplacesAGeneratedSecret(t *testing.T) {
	t.Parallel()
	p, _ := newRepository(t)
	const name = "random/one/KEY"
	before := p.clusterSecret(name)
	contains(t, p.onTerminal("typed\nn\n", "secrets", "set", name), "This will replace "+name, "nothing was changed")
	must(t, differs(before, p.clusterSecret(name)))
	p.onTerminal("typed\ny\n", "secrets", "set", name)
	must(t, differs("typed\n", p.clusterSecret(name)))
	p.onTerminal("again\n", "secrets", "set", name, "--yes")
	must(t, differs("again\n", p.clusterSecret(name)))
	p.Try("piped", "secrets", "set", name)
	must(t, differs("piped\n", p.clusterSecret(name)))
}
