package cli

import (
	"bufio"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

func addMomentFlags(cmd *cobra.Command, moment *ops.Moment) {
	cmd.Flags().StringVar(&moment.At, "at", "",
		"take the newest set from `DATE` or before, such as 2026-03-01 or \"2026-03-01 14:30\"")
	cmd.Flags().StringVar(&moment.Snapshot, "snapshot", "", "take the set that has the snapshot `ID`, or that name")
}

func newBackupFiles(selection *ops.Selection) *cobra.Command {
	var moment ops.Moment
	cmd := &cobra.Command{
		Use:   "files APP [VOLUME/PATH]",
		Short: "List the files in the newest snapshots of an app's volumes",
		Long: "List the files in the newest snapshots of an app's volumes, and each of its dumps as NAME.dump.\n" +
			"For a shared folder, give its name instead of APP, and a path that counts from its top.",
		Args: takes(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withBackups(selection, func(cmd *cobra.Command, backups *ops.Backups, app string) error {
				return runBackupFiles(cmd, backups, app, optional(args[1:]), moment)
			})(cmd, args)
		},
	}
	addMomentFlags(cmd, &moment)
	return cmd
}

func runBackupFiles(cmd *cobra.Command, backups *ops.Backups, app, place string, moment ops.Moment) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	defer out.Flush()
	chosen := func(source ops.Source) {
		_ = out.Flush() // the heading comes after the last volume's files
		fmt.Fprintf(cmd.ErrOrStderr(), "In %s, %s:\n", source.Part, describeSource(source))
	}
	return backups.Files(cmd.Context(), app, place, moment, chosen, func(file ops.File) {
		size, name := "", prose.OneLine(file.Path)
		if file.Mode.IsRegular() {
			size = formatSize(file.Bytes)
		} else if file.Mode.IsDir() {
			name += "/"
		}
		fmt.Fprintf(out, "%-11s %10s  %s  %s\n", file.Mode, size, file.Modified.Format(time.DateTime), name)
	})
}

func newBackupGet(selection *ops.Selection) *cobra.Command {
	var moment ops.Moment
	var dir string
	cmd := &cobra.Command{
		Use:   "get APP VOLUME/PATH --to DIR",
		Short: "Fetch a file or a folder from a snapshot, and change nothing that is live",
		Long: "Fetch a file or a folder from a snapshot, or a dump as NAME.dump, and change nothing that is live.\n" +
			"For a shared folder, give its name instead of APP, and a path that counts from its top.",
		Args: takes(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if dir == "" {
				return ops.UsageError("say which folder to fetch it into, with --to DIR")
			}
			selection.UsesOwnFiles = true
			return withBackups(selection, func(cmd *cobra.Command, backups *ops.Backups, app string) error {
				fetched, source, err := backups.Get(cmd.Context(), app, args[1], dir, moment)
				if err == nil {
					fmt.Fprintf(cmd.OutOrStdout(), "Fetched %s %s.\n", prose.OneLine(fetched), describeSource(source))
				}
				return err
			})(cmd, args)
		},
	}
	cmd.Flags().StringVar(&dir, "to", "", "put it in the folder `DIR`, where nothing is replaced")
	addMomentFlags(cmd, &moment)
	return cmd
}
