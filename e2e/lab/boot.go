//go:build full

package lab

import (
	"bytes"
	"context"
	"fmt"
)

// Boot starts systemd on the node, on a copy of the machine's files, which a script prepares before the first boot.
// The function that it returns cuts the power, and gives what the boot printed. The files last until the next boot, and
// so does the network.
func (n *Node) Boot(ctx context.Context, prepare string) (powerOff func() string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	var output bytes.Buffer
	cmd := n.Command(ctx, "unshare", "--pid", "--mount", "--kill-child", "sh", n.lab.file("scripts/boot.sh"), prepare)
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
