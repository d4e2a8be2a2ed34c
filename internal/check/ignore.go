package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/croft/croft/internal/fluxbuild"
)

// ignoreComment is "# croft:ignore RULE[,RULE] REASON". Files inside ConfigMaps have other ways to start a comment.
var ignoreComment = regexp.MustCompile(`^(.*?)(?:#|//|--|;)\s*croft:ignore\s+([\w-]+(?:,[\w-]+)*)[\s:-]*(.*)$`)

func applyIgnores(report *Report, checkout *fluxbuild.Checkout, config *Config) {
	lines := map[string][]string{}
	remaining := report.Findings[:0]
	for _, f := range report.Findings {
		if lines[f.File] == nil {
			text, _ := checkout.Text(f.File)
			lines[f.File] = strings.Split(text.Text(), "\n")
		}
		commented, hasReason := commentFor(f, lines[f.File])
		if commented && hasReason || slices.ContainsFunc(config.ignores, func(i ignore) bool { return i.covers(f) }) {
			report.Ignored++
			continue
		}
		if commented {
			f.Fix += " The croft:ignore comment counts only with a reason after the rule's name."
		}
		remaining = append(remaining, f)
	}
	report.Findings = remaining
}

// commentFor looks for a comment that names a finding's rule: on its line, or in the comments just above that.
func commentFor(f Finding, lines []string) (found, hasReason bool) {
	for n := min(f.Line, len(lines)); n > 0; n-- {
		line := strings.TrimSpace(lines[n-1])
		match := ignoreComment.FindStringSubmatch(line)
		isComment := strings.HasPrefix(line, "#") || match != nil && match[1] == ""
		if n < f.Line && !isComment {
			break
		}
		if match != nil && slices.Contains(strings.Split(match[2], ","), f.Rule) {
			return true, match[3] != ""
		}
	}
	return false, false
}

func (i ignore) covers(f Finding) bool {
	files := path.Clean(i.files)
	if i.rule != f.Rule {
		return false
	}
	return files == "." || doublestar.MatchUnvalidated(files, f.File) ||
		doublestar.MatchUnvalidated(files+"/**", f.File)
}
