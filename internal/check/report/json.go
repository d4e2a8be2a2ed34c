package report

import (
	"encoding/json"
	"io"

	"github.com/croft/croft/internal/check"
)

// JSON writes the whole report.
func JSON(w io.Writer, r *check.Report) error { return encode(w, r) }

func encode(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}
