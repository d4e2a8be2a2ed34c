package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree/scaffold"
)

func newInit(p *project) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a starter croft.yaml, keys and the secrets file",
		Long: "Write a commented starter croft.yaml and its schema, the encrypted secrets file with its keys and a private CA,\n" +
			"a .gitignore, a .gitattributes, a CI workflow and a Renovate configuration. Whatever exists is kept.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runInit(cmd, p) },
	}
}

func runInit(cmd *cobra.Command, p *project) error {
	out := cmd.OutOrStdout()
	schema, err := spec.Schema(platform.Names())
	if err != nil {
		return err
	}
	own := []scaffold.File{{Path: spec.FileName, Content: spec.Starter()}, {Path: spec.SchemaFileName, Content: schema}}
	for _, file := range append(own, scaffold.Files()...) {
		verb := "wrote"
		if err := createFile(filepath.Join(p.dir, file.Path), file.Content); errors.Is(err, fs.ErrExist) {
			verb = "kept"
		} else if err != nil {
			return err
		}
		fmt.Fprintln(out, verb, file.Path)
	}

	created, err := sopsfile.Init(p.dir)
	for _, name := range created.Kept {
		fmt.Fprintln(out, "kept", name)
	}
	for _, name := range created.Wrote {
		fmt.Fprintln(out, "wrote", name)
	}
	if created.KeyPath != "" {
		fmt.Fprintf(out, "\nYour new key is %s.\nKeep a copy somewhere safe: nothing else opens the cluster's secrets.\n", created.KeyPath)
	}
	if err == nil && slices.Contains(created.Wrote, sopsfile.FileName) {
		err = makeCA(p)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "\nEdit %s. Then %s up tries it here, and %[2]s render writes the cluster's tree.\n", spec.FileName, p.croft())
	return nil
}

// makeCA makes the private CA, if croft.yaml says enough for that. Otherwise the first render does.
func makeCA(p *project) error {
	s, _ := spec.Load(p.dir) // its mistakes are for the commands that use it to report
	if s == nil || s.Certificates != nil || len(s.Domain.References()) > 0 {
		return nil
	}
	store, err := sopsfile.Open(p.dir)
	if err != nil {
		return err
	}
	_, err = store.Update(func(values secrets.Values) error {
		_, err := values.FillAuthority(string(s.Domain))
		return err
	})
	return err
}

// createFile writes a file that must not exist yet, and leaves none if it cannot write it all.
func createFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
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
