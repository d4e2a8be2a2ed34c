// Croft turns one file into a self-hosted platform.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/croft/croft/internal/cli"
)

func main() {
	streams := cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	os.Exit(cli.Main(untilInterrupted(), os.Args[1:], streams))
}

// untilInterrupted returns a context that the first signal cancels. A second signal ends croft at once.
func untilInterrupted() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx
}
