// Pack makes the bundle of ready programs for a release archive. goreleaser runs it in croft's checkout:
//
//	go run ./internal/programs/pack ARCH FOLDER
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/croft/croft/internal/programs"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "pack:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("give an architecture, and the folder of the croft for Linux on it")
	}
	arch, folder := args[0], args[1]
	cache, err := programs.DefaultDir()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	display := programs.NewDisplay(os.Stderr, false)
	defer display.Close()
	return programs.Cache{Dir: cache}.Pack(ctx, folder, arch, ".", display.Report)
}
