package cli

import (
	"fmt"
	"io"
	"net"
	"strconv"

	"github.com/croft/croft/internal/health"
)

// printPublished says where the apps' published ports answer on this machine, if there are any.
func printPublished(w io.Writer, components health.Components) {
	var rows [][]string
	heading := "Published ports answer on this machine only:"
	for _, c := range components {
		for _, port := range c.Published {
			address := net.JoinHostPort(port.Host, strconv.Itoa(port.Port))
			row := []string{c.Name, port.Name, address + "/" + port.Protocol, ""}
			if port.Port != port.Wanted {
				row[3] = fmt.Sprintf("(%d is taken, or needs root)", port.Wanted)
			} else if port.Relayed {
				row[3] = "(relayed, so the app does not see the client's address)"
			}
			if !net.ParseIP(port.Host).IsLoopback() {
				heading = "Published ports:"
			}
			rows = append(rows, row)
		}
	}
	if len(rows) > 0 {
		fmt.Fprintln(w, "\n"+heading)
		printRows(w, "  ", rows)
	}
}
