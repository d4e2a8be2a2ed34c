package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

func newInit(p *project) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a starter croft.yaml",
		Long:  "Write a commented starter croft.yaml, and the schema that gives editors completion. Files that exist are kept.",
		Args:  takes(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return runInit(cmd, p) },
	}
}

func runInit(cmd *cobra.Command, p *project) error {
	schema, err := spec.Schema(platform.Names())
	if err != nil {
		return err
	}
	if err := os.MkdirAll(p.dir, 0o777); err != nil {
		return err
	}
	for _, file := range []struct {
		name    string
		content []byte
	}{{spec.FileName, spec.Starter()}, {spec.SchemaFileName, schema}} {
		verb := "wrote"
		if err := createFile(filepath.Join(p.dir, file.name), file.content); errors.Is(err, fs.ErrExist) {
			verb = "kept"
		} else if err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), verb, file.name)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Edit %s, and try it with: croft up\n", spec.FileName)
	return nil
}

// createFile writes a file that must not exist yet, and leaves none if it cannot write it all.
func createFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
