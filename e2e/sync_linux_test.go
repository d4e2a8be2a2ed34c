package e2e

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// terminalWith returns a terminal at which text has been typed.
func terminalWith(t *testing.T, text string) *os.File {
	t.Helper()
	open := func(name string) *os.File {
		file, err := os.OpenFile(name, os.O_RDWR|unix.O_NOCTTY, 0)
		must(t, err)
		t.Cleanup(func() { file.Close() })
		return file
	}
	keyboard := open("/dev/ptmx")
	must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal := open(fmt.Sprintf("/dev/pts/%d", number))
	_, err = keyboard.WriteString(text)
	must(t, err)
	return terminal
}

func TestSyncAsksAboutEachSecretOnATerminal(t *testing.T) {
	p := newSyncedPlatform(t)
	password := p.infisical.Values()[appCopy]
	for _, key := range []string{apiKeyCopy, databaseCopy, appCopy} {
		p.infisical.Set(key, "changed")
	}
	cmd := p.Command("secrets", "sync")
	cmd.Stdin = terminalWith(t, "\ny\n")
	output, _ := cmd.CombinedOutput()
	contains(t, string(output), "API_KEY has another value", "database/notes has another value", "[y/N]")
	values := p.infisical.Values()
	followedAnswers := values[apiKeyCopy] == "changed" && values[databaseCopy] == password &&
		values[appCopy] == password
	if cmd.ProcessState.ExitCode() != 1 || !followedAnswers {
		t.Errorf("after no and yes: %s\n%s", cmd.ProcessState, output)
	}
}
