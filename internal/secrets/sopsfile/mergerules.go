package sopsfile

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/croft/croft/internal/textfile"
)

var errRulesConflict = errors.New(RulesName + " has a merge conflict in more than its operators; " +
	"resolve it by hand, keeping the lines of both sides, and then run this again")

// mergeRules returns the rules without a conflict over recipients, and in step with a merged secrets file. It returns
// "" if they can stay as they are.
func (f Folder) mergeRules(file *document) (string, error) {
	text, err := textfile.Load(filepath.Join(f.Dir, RulesName), textfile.MiB)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	ours, theirs := textfile.ConflictSides(text)
	if file.withoutOwnKeys(ours) != file.withoutOwnKeys(theirs) {
		return "", errRulesConflict
	}
	merged, err := rules{text: ours}.withoutFormerKeys(file)
	for _, operator := range file.operators {
		at := merged.ruleForSecrets()
		if err == nil && at >= 0 && !hasKey(merged.creation[at].recipients(), operator) {
			merged, err = merged.with(operator, file.cluster)
		}
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w; correct it by hand, and then run this again", RulesName, err)
	}
	if merged.text == text {
		return "", nil
	}
	return merged.text, nil
}

var (
	// listedKey matches a recipient, and the comment that follows it.
	listedKey   = regexp.MustCompile(`(age1\w+)["']?(?:[ \t]+#.*)?`)
	punctuation = regexp.MustCompile(`[\s,"'-]+`)
)

// withoutOwnKeys reduces rules to what the secrets file does not decide, for comparing.
func (d *document) withoutOwnKeys(text string) string {
	text = listedKey.ReplaceAllStringFunc(text, func(listed string) string {
		recipient := listedKey.FindStringSubmatch(listed)[1]
		if recipient == d.cluster || slices.Contains(d.operators, recipient) || d.isFormer(recipient) {
			return ""
		}
		return listed
	})
	return punctuation.ReplaceAllString(text, "")
}
