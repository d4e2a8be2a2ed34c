package dex

import (
	_ "embed"

	"github.com/croft/croft/internal/plan"
)

// Dex's own pages show its logo, and the platform's name only in their title. It takes a whole folder in their place.
var (
	//go:embed web/templates/pages.html
	pages string
	//go:embed web/robots.txt
	robots string
)

//go:embed page.js
var pageScript string

const webFolder plan.Text = "((files.web/))"

func webFiles() []plan.File {
	return []plan.File{
		{Name: "web/robots.txt", Content: plan.Literal(robots)},
		{Name: "web/templates/pages.html", Content: plan.Literal(pages)},
	}
}
