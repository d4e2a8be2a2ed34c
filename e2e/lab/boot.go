//go:build full

package lab

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Boot starts systemd on the node, on a copy of the machine's files, which a script prepares before the first boot.
// The function that it returns cuts the power, and gives what the boot printed. The files last until the next boot, and
// so does the network.
func (n *Node) Boot(ctx context.Context, prepare string) (powerOff func() string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	var output bytes.Buffer
	script := n.lab.file("scripts/boot.sh")
	cmd := n.Command(ctx, "unshare", "--pid", "--mount", "--kill-child", "sh", script, prepare, n.dir)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		cancel()
		return nil, err
	}
	return func() string {
		cancel()
		return fmt.Sprint(cmd.Wait(), "\n", &output)
	}, nil
}

// Console returns a command that runs a script as root of the booted node, and needs no network.
func (n *Node) Console(ctx context.Context, script string) *exec.Cmd {
	const enter = `exec nsenter --target "$(cat /run/booted.pid)" --all env -i PATH="$1" bash -euo pipefail -c "$2"`
	return n.Command(ctx, "sh", "-c", enter, "console", systemPath, script)
}

// Outside returns where the tests find a path of the booted node's that is in /home, /srv or /var/lib/croft.
func (n *Node) Outside(path string) string { return filepath.Join(n.dir, path) }

// Wipe deletes all the files of a node that is off, so that its next boot is a first one.
func (n *Node) Wipe(ctx context.Context) error {
	folders := []string{"/run/disk", n.Outside("/home"), n.Outside("/srv"), n.Outside("/var/lib/croft")}
	_, err := n.Run(ctx, "rm", append([]string{"-rf", "--one-file-system"}, folders...)...)
	return err
}
