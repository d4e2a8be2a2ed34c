package cli

import (
	"fmt"
	"io"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/health"
)

func printAlerts(w io.Writer, alerts []health.Alert) {
	if len(alerts) == 0 {
		return
	}
	var rows [][]string
	for _, alert := range alerts {
		rows = append(rows, []string{
			paletteFor(w).Paint(ansi.Red, asCell(alert.Name)),
			"since " + alert.Since.Format("2006-01-02 15:04 MST"),
			asCell(alert.Summary),
		})
	}
	fmt.Fprintln(w, "\nAlerts:")
	printRows(w, "  ", rows)
}
