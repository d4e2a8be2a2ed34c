// Croft turns one file into a self-hosted platform.
package main

import (
	"os"

	"github.com/croft/croft/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
