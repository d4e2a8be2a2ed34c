package report

import (
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/prose"
)

var (
	commands        = map[check.Severity]string{check.Error: "error", check.Warning: "warning", check.Note: "notice"}
	messageEscapes  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscapes = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// GitHub writes workflow commands, which annotate a pull request. prefix leads from the top of the git repository to
// the folder that was checked.
func GitHub(w io.Writer, r *check.Report, prefix string) error {
	var out strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&out, "::%s file=%s,line=%d,title=%s::%s\n",
			commands[f.Severity], propertyEscapes.Replace(path.Join(prefix, f.File)), f.Line, f.Rule,
			messageEscapes.Replace(f.Message+"\n"+f.Fix))
	}
	fmt.Fprintf(&out, "%s.\n", tally(r))
	if len(r.Skipped) > 0 {
		out.WriteString("::group::Not checked\n")
		for _, s := range r.Skipped {
			// The runner takes ##[ for a command anywhere in a line.
			fmt.Fprintf(&out, "- %s\n", strings.ReplaceAll(prose.OneLine(s.Subject+": "+s.Reason), "##[", "# #["))
		}
		out.WriteString("::endgroup::\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}
