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

// A normalizer returns an answer in its normal spelling, or says what was expected.
type normalizer func(answer string) (string, error)

func (q *questionnaire) answer(flag, given, question, suggestion string, normalize normalizer) string {
	if q.err != nil {
		return ""
	}
	if given != "" {
		normal, err := normalize(given)
		if err != nil {
			q.err = UsageError(fmt.Sprintf("--%s: %v, not %q", flag, err, given))
		}
		return normal
	}
	if q.prompt == nil {
		q.missing = append(q.missing, "--"+flag)
		return ""
	}
	for {
		var typed string
		if typed, q.err = q.prompt(question, suggestion); q.err != nil {
			return ""
		}
		normal, err := normalize(typed)
		if err == nil {
			return normal
		}
		q.warn(err.Error())
	}
}

func (q *questionnaire) finish() error {
	if q.err == nil && len(q.missing) > 0 {
		return UsageError("away from a terminal, init --server needs " + prose.List(q.missing))
	}
	return q.err
}
