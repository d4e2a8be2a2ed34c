package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/croft/croft/internal/ops"
)

const yesFlag = "yes"

// addYesFlag lets the user answer [confirm] beforehand. Every command whose operation may ask needs it.
func addYesFlag(cmd *cobra.Command, usage string) { cmd.Flags().Bool(yesFlag, false, usage) }

// confirm asks before something that cannot be undone, unless --yes is given. Away from a terminal the answer is no.
func confirm(cmd *cobra.Command, action string) error {
	if yes, err := cmd.Flags().GetBool(yesFlag); err != nil || yes {
		return err
	}
	if _, isTerminal := terminalOf(cmd.InOrStdin()); !isTerminal {
		return fmt.Errorf("this would %s; add --yes to go ahead", action)
	}
	yes, err := ask(cmd, "This will "+action+".\nGo ahead?")
	if err != nil || !yes {
		return errors.New("nothing was changed")
	}
	return nil
}

// ask puts a question whose answer is no by default, at the end of the input, and away from a terminal.
func ask(cmd *cobra.Command, question string) (bool, error) {
	stdin := cmd.InOrStdin()
	if _, isTerminal := terminalOf(stdin); !isTerminal {
		return false, nil
	}
	fmt.Fprint(cmd.ErrOrStderr(), question+" [y/N] ")
	readLine := func() (string, error) { return bufio.NewReader(stdin).ReadString('\n') }
	answer, err := interruptibly(cmd.Context(), readLine)
	if errors.Is(err, io.EOF) {
		fmt.Fprintln(cmd.ErrOrStderr())
		return false, nil
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return err == nil && (answer == "y" || answer == "yes"), err
}

// readSecret reads a value from standard input or, on a terminal, from a prompt that does not echo.
func readSecret(cmd *cobra.Command, name string) (string, error) {
	stdin := cmd.InOrStdin()
	fd, isTerminal := terminalOf(stdin)
	if !isTerminal {
		return interruptibly(cmd.Context(), func() (string, error) { return ops.ReadSecret(stdin) })
	}
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, before) //nolint:errcheck // nothing more can be done for the terminal
	defer fmt.Fprintln(cmd.ErrOrStderr())
	fmt.Fprintf(cmd.ErrOrStderr(), "Value of %s (one line; for more, use < FILE): ", name)
	return interruptibly(cmd.Context(), func() (string, error) {
		data, err := term.ReadPassword(fd)
		return string(data), err
	})
}

// interruptibly gives up on a read that cannot be cancelled.
func interruptibly(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
