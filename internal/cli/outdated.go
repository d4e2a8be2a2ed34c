package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

func newOutdated() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "outdated [APP]",
		Short: "Ask the registries which of the apps' images have newer versions",
		Long: "For each image of an app, its services and its jobs, show the newest tag of the same major version, " +
			"and the newest\nof a later one. A tag keeps its flavour, such as -alpine. It changes nothing.\n" +
			"It exits 1 if anything is newer, and 2 if a registry gave no answer.",
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return runOutdated(cmd, optional(args), asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// outdatedJSON is the output of outdated --json. Fields may be added to a version, but never changed or removed.
type outdatedJSON struct {
	Version int `json:"version"`
	ops.VersionReport
}

func runOutdated(cmd *cobra.Command, app string, asJSON bool) error {
	report, err := projectOf(cmd).Outdated(cmd.Context(), app)
	if err != nil {
		return err
	}
	if asJSON {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(outdatedJSON{1, report}); err != nil {
			return err
		}
	} else {
		printVersions(cmd.OutOrStdout(), report.Images)
		printAfterVersions(cmd.ErrOrStderr(), upgradeCommand(cmd, app), report)
	}
	var failures []string
	for _, v := range report.Images {
		if v.Error != "" {
			failures = append(failures, "\n  "+prose.List(v.Containers)+": "+v.Error)
		}
	}
	switch {
	case len(failures) > 0:
		return errors.New("there is no answer for " + prose.Count(len(failures), "image") + ":" +
			strings.Join(failures, ""))
	case slices.ContainsFunc(report.Images, ops.ImageVersions.IsOutdated):
		return errUnhealthy
	}
	return nil
}

// upgradeCommand spells the upgrade of one app, or of all.
func upgradeCommand(cmd *cobra.Command, app string) string {
	return strings.TrimSpace(croftOf(cmd) + " upgrade " + app)
}

func printVersions(w io.Writer, images []ops.ImageVersions) {
	if len(images) == 0 {
		fmt.Fprintln(w, "There is no image to ask about.")
		return
	}
	rows := [][]string{{"NAME", "IMAGE", "NEWER", "NEW MAJOR"}}
	var remarks []string
	for _, v := range images {
		newer := cmp.Or(describeNewer(v.Image, v.Newest), "-")
		switch {
		case v.Error != "":
			newer = "no answer"
		case !v.IsOutdated() && v.Remark == "":
			newer = "up to date"
		}
		rows = append(rows, []string{
			strings.Join(v.Containers, ", "), shortImage(v.Image), newer, describeNewer(v.Image, v.NewestMajor),
		})
		if v.Remark != "" {
			remarks = append(remarks, prose.List(v.Containers)+": "+v.Remark)
		}
	}
	printRows(w, "", rows)
	if len(remarks) > 0 {
		fmt.Fprintf(w, "\n%s\n", strings.Join(remarks, "\n"))
	}
}

// describeNewer gives only the tag of a newer image, which may be none.
func describeNewer(image, newer string) string {
	tag := imagename.Split(newer).Tag
	if newer != "" && tag == imagename.Split(image).Tag {
		return tag + " (new digest)"
	}
	return tag
}

func printAfterVersions(w io.Writer, upgrade string, report ops.VersionReport) {
	var parts []string
	for _, part := range report.NotAsked {
		parts = append(parts, "the "+part.What+" of "+part.App)
	}
	parts = append(parts, "the platform's own programs, which come with croft")
	fmt.Fprintf(w, "\nNot asked about: %s.\n", prose.List(parts))
	if slices.ContainsFunc(report.Images, func(v ops.ImageVersions) bool { return v.Newest != "" }) {
		fmt.Fprintf(w, "Take the newer ones with: %s\n", upgrade)
	}
	if slices.ContainsFunc(report.Images, func(v ops.ImageVersions) bool { return v.NewestMajor != "" }) {
		fmt.Fprintf(w, "Read a new major version's release notes, and take it with: %s --major\n", upgrade)
	}
}
