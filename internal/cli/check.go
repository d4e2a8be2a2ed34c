package cli

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/report"
	"github.com/croft/croft/internal/fluxbuild"
)

type checkOptions struct {
	entries, schemas []string
	format, failOn   string
}

func newCheck(p *project) *cobra.Command {
	var options checkOptions
	cmd := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Find the mistakes in any Flux repository",
		Long: "Build a Flux repository as Flux would, and report what would fail in the cluster. DIR is the top of the repository.\n" +
			"It writes nothing, uses no network and needs no key. Exit 1 if there is an error.",
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return runCheck(cmd, p.within(args), options) },
	}
	addEntryFlag(cmd, &options.entries)
	cmd.Flags().StringArrayVar(&options.schemas, "schemas", nil, "validate against the CRDs in `DIR` too")
	cmd.Flags().StringVar(&options.format, "format", "text", "text, json, sarif or github")
	cmd.Flags().StringVar(&options.failOn, "fail-on", "error", "exit 1 on a finding this bad: error, warning or note")
	return cmd
}

func addEntryFlag(cmd *cobra.Command, entries *[]string) {
	cmd.Flags().StringArrayVar(entries, "entry", nil, "start at `PATH` in the repository: a folder that Flux applies, or the file with the root Kustomization")
}

func runCheck(cmd *cobra.Command, p *project, options checkOptions) error {
	dir, err := p.path()
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	write, ok := map[string]func(*check.Report) error{
		"text":   func(r *check.Report) error { return report.Text(out, r, paintSeverity(out)) },
		"json":   func(r *check.Report) error { return report.JSON(out, r) },
		"sarif":  func(r *check.Report) error { return report.SARIF(out, r, fromGitTop(dir), version()) },
		"github": func(r *check.Report) error { return report.GitHub(out, r, fromGitTop(dir)) },
	}[options.format]
	if !ok {
		return usageError{errors.New("--format is text, json, sarif or github")}
	}
	if !slices.Contains(check.Severities, check.Severity(options.failOn)) {
		return usageError{errors.New("--fail-on is error, warning or note")}
	}
	settings := check.Options{Entries: entriesWithin(dir, options.entries)}
	for _, folder := range options.schemas {
		if _, err := (&project{folder}).path(); err != nil {
			return fmt.Errorf("--schemas: %w", err)
		}
		settings.Schemas = append(settings.Schemas, os.DirFS(folder))
	}
	result, err := building(cmd, func() (*check.Report, error) { return check.Run(os.DirFS(dir), settings) })
	if err != nil {
		return err
	}
	if err := write(result); err != nil || !result.Fails(check.Severity(options.failOn)) {
		return err
	}
	return unhealthy("")
}

// entriesWithin takes each path from the top of the repository, or else from the current folder.
func entriesWithin(dir string, entries []string) []string {
	within := slices.Clone(entries)
	for i, entry := range entries {
		if _, err := os.Stat(filepath.Join(dir, entry)); err != nil || filepath.IsAbs(entry) {
			absolute, _ := filepath.Abs(entry)
			if inside, err := filepath.Rel(dir, absolute); err == nil && filepath.IsLocal(inside) {
				within[i] = inside
			}
		}
	}
	return within
}

// building runs something that builds a repository, and that Ctrl-C need not wait for, since it only reads.
func building[T any](cmd *cobra.Command, run func() (T, error)) (result T, err error) {
	// Kustomize prints its deprecation notices straight to standard error, for every build and with no file's name.
	stderr := os.Stderr
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		os.Stderr = null
		defer func() { os.Stderr = stderr; null.Close() }()
	}
	log.SetOutput(io.Discard)
	// Remote entries never reach kustomize. Should one slip through, it finds neither the network nor git.
	transport, path := http.DefaultTransport, os.Getenv("PATH")
	http.DefaultTransport = offline{}
	os.Setenv("PATH", "")
	defer func() { http.DefaultTransport = transport; os.Setenv("PATH", path) }()
	// Kustomize makes much garbage and keeps little.
	defer debug.SetGCPercent(debug.SetGCPercent(400))

	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		result, err := run()
		done <- outcome{result, err}
	}()
	select {
	case <-cmd.Context().Done():
		return result, cmd.Context().Err()
	case o := <-done:
		if errors.Is(o.err, fluxbuild.ErrNoEntry) {
			o.err = fmt.Errorf("%w; run it at the top of the repository, or name the folder that Flux applies with --entry", o.err)
		}
		return o.result, o.err
	}
}

type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("croft check uses no network")
}

// fromGitTop returns the way to a folder from the top of the git repository that it is in.
func fromGitTop(dir string) string {
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			prefix, _ := filepath.Rel(top, dir)
			return filepath.ToSlash(prefix)
		}
	}
	return "."
}

func paintSeverity(stream any) report.Paint {
	colours := map[check.Severity]string{check.Error: red, check.Warning: yellow, check.Note: faint}
	return func(severity check.Severity, text string) string {
		return paletteFor(stream).paint(colours[severity], text)
	}
}
