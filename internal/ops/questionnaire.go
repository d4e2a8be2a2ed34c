package ops

import (
	"fmt"
	"strings"

	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
)

// A Prompt asks for one line, and returns the suggestion for an empty one.
type Prompt func(question, suggestion string) (string, error)

// A questionnaire takes each answer from its flag, or else asks until it gets a good one. It keeps the first error.
type questionnaire struct {
	prompt Prompt
	warn   func(string)
	// missing lists the flags that were needed, since nobody could be asked.
	missing []string
	err     error
}

func (q *questionnaire) one(flag, form, given, question, suggestion string) string {
	return q.answer(flag, given, question, suggestion, func(text string) (string, error) {
		return spec.Normalize(form, text)
	})
}

func (q *questionnaire) list(flag, form, given, question, suggestion string) []string {
	return strings.Fields(q.answer(flag, given, question, suggestion, func(text string) (string, error) {
		var items []string
		for item := range strings.SplitSeq(text, ",") {
			normal, err := spec.Normalize(form, strings.TrimSpace(item))
			if err != nil {
				return "", err
			}
			items = append(items, normal)
		}
		return strings.Join(items, " "), nil
	}))
}

func (q *questionnaire) answer(flag, given, question, suggestion string, normalize func(string) (string, error)) string {
	for q.err == nil {
		text := given
		if given == "" && q.prompt == nil {
			q.missing = append(q.missing, "--"+flag)
			break
		} else if given == "" {
			if text, q.err = q.prompt(question, suggestion); q.err != nil {
				break
			}
		}
		normal, err := normalize(text)
		if err == nil {
			return normal
		} else if given != "" {
			q.err = UsageError(fmt.Sprintf("--%s: %v, not %q", flag, err, given))
		} else {
			q.warn(err.Error())
		}
	}
	return ""
}

func (q *questionnaire) finish() error {
	if q.err == nil && len(q.missing) > 0 {
		return UsageError("away from a terminal, init --server needs " + prose.List(q.missing))
	}
	return q.err
}
