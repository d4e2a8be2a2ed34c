package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
)

// maxComposeFiles counts the compose file and those that override it.
const maxComposeFiles = 10

func newImport() *cobra.Command {
	var options ops.ImportOptions
	cmd := &cobra.Command{
		Use:   "import FILE [OVERRIDE...]",
		Short: "Add the app of a compose file to croft.yaml",
		Long: "Turn a compose file into one app in croft.yaml, which is started if there is none. " +
			"The app is internal and\n" +
			"behind the login, its passwords stay out of the file, and whatever widens access is commented out.\n" +
			"It exits 0 if all was carried, 1 if something needs a look, and 2 if nothing was written.",
		Args: takes(1, maxComposeFiles),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Files = args
			return runImport(cmd, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Name, "name", "", "call the app `NAME`, which is also its hostname")
	flags.StringVar(&options.Web, "web", "", "make `SERVICE` the app itself, which people open")
	flags.BoolVar(&options.Print, "print", false, "only show the text, and change nothing")
	flags.BoolVar(&options.NoResolve, "no-resolve", false,
		"ask no registry, and write "+spec.UnchosenTag+" for a tag that floats")
	flags.StringArrayVar(&options.Profiles, "profile", nil, "also import the services of `PROFILE`")
	flags.StringArrayVar(&options.EnvFiles, "env-file", nil,
		"take variables from `FILE`, and not from the .env beside it")
	flags.StringArrayVar(&options.Readable, "allow-read", nil, "also let the compose file name files below `FOLDER`")
	return cmd
}

func runImport(cmd *cobra.Command, options ops.ImportOptions) error {
	project, out, stderr := projectOf(cmd), cmd.OutOrStdout(), cmd.ErrOrStderr()
	result, err := project.Import(cmd.Context(), options)
	if err != nil {
		return err
	}
	if options.Print {
		fmt.Fprint(out, result.Text)
		printImportNotes(stderr, project, result)
		fmt.Fprintf(stderr, "\nNothing was written. To add it to %s, run the same without --print.\n", spec.FileName)
	} else {
		printImported(out, result)
		printImportNotes(out, project, result)
		fmt.Fprintln(stderr)
		printStepsAfterImport(stderr, project, result)
	}
	if result.NeedsLook() {
		return errUnhealthy
	}
	return nil
}

func printImported(w io.Writer, result ops.ImportResult) {
	printAdded(w, result.Name, result.IsNewFile)
	if len(result.Stored) > 0 {
		fmt.Fprintf(w, "Stored %s in %s.\n", prose.List(result.Stored), prose.List(result.Stores))
	}
	if result.KeyPath != "" {
		fmt.Fprintf(w, "Your new key is %s. Keep a copy somewhere safe: nothing else opens %s.\n",
			result.KeyPath, ops.SecretsFile)
	}
}

func printImportNotes(w io.Writer, project ops.Project, result ops.ImportResult) {
	for _, needsLook := range []bool{false, true} {
		heading := map[bool]string{false: "\nNotes:\n", true: "\nNeeds a look:\n"}[needsLook]
		for _, note := range result.Notes {
			if note.NeedsLook == needsLook {
				fmt.Fprintf(w, "%s  %s\n", heading, withTargetFlags(note.String(), project, result.Added))
				heading = ""
			}
		}
	}
}

func printStepsAfterImport(w io.Writer, project ops.Project, result ops.ImportResult) {
	if strings.Contains(result.Text, ":"+spec.UnchosenTag) {
		fmt.Fprintf(w, "In %s, write a version in place of each %s; until then, other commands refuse the file.\n"+
			"  If the app runs in Docker today, take that version: docs/importing.md in croft's manual says how.\n"+
			"  Or, once its registry can be asked, import it again after: %s remove %s\n",
			spec.FileName, spec.UnchosenTag, project.Croft, result.Name)
	}
	printStepsToStart(w, project, result.Added)
	if len(result.Data) == 0 {
		return
	}
	fmt.Fprintln(w, "Once it runs, bring existing data "+
		"(docs/bringing-data.md in croft's manual says how to make a dump or a copy):")
	for _, kind := range result.Added.Platforms {
		printLoadCommands(w, croftFor(project, kind), kind, result)
	}
}

func printLoadCommands(w io.Writer, croft string, kind ops.TargetKind, result ops.ImportResult) {
	for _, data := range result.Data {
		what := result.Name + " FILE.sql"
		if data.Service != "" {
			what = result.Name + "." + data.Service + " FILE"
		} else if data.Volume != "" {
			what = fmt.Sprintf("%s --volume %s %s", result.Name, data.Volume, shellWord(cmp.Or(data.Folder, "FOLDER")))
		}
		fmt.Fprintf(w, "  %s backup load %s %s\n", croft, what, kind.Flag())
	}
}
