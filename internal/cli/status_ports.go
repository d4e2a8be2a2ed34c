package cli

import (
	"fmt"
	"io"

	"github.com/croft/croft/internal/health"
)

// printPublished says where the apps' published ports answer on this machine, if there are any.
func printPublished(w io.Writer, components health.Components) {
	var rows [][]string
	for _, c := range components {
		for _, port := range c.Published {
			row := []string{c.Name, port.Name, fmt.Sprintf("%s:%d/%s", port.Host, port.Port, port.Protocol), ""}
			if port.Port != port.Wanted {
				row[3] = fmt.Sprintf("(%d is taken, or needs root)", port.Wanted)
			}
			rows = append(rows, row)
		}
	}
	if len(rows) > 0 {
		fmt.Fprintln(w, "\nPublished ports answer on this machine only:")
		printRows(w, "  ", rows)
	}
}
