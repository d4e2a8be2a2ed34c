package helm

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// A RefusalError says why helm would not install a chart with the values that it was given.
type RefusalError struct {
	// Message is the reason, in one line.
	Message string
	// Violations are set if the chart's schema refuses the values.
	Violations []Violation
	// Template is FILE:LINE within the chart, if a template failed.
	Template string
	// Value is the path of the value on which a template failed, if helm names one.
	Value []string
	// ValuesFile is the one of the request's that is missing or cannot be read, if that is the reason.
	ValuesFile string
	// DependsOnCluster is set if the template that failed asks what the cluster has, and so may succeed in a real one.
	DependsOnCluster bool
}

func (r *RefusalError) Error() string { return r.Message }

const (
	schemaHeading = "values don't meet the specifications of the schema(s) in the following chart(s):\n"
	debugAdvice   = "\n\nUse --debug flag"
	// linesOfContext is how far above a failure its condition is looked for.
	linesOfContext = 12
)

// explain reads what helm printed when it failed. What is not known to be about the values is no RefusalError.
func (c *Client) explain(chart *Chart, complaint string, exit error) error {
	// Warnings come before the error.
	_, text, found := strings.Cut("\n"+complaint, "\nError: ")
	if !found {
		if strings.Contains(complaint, "out of memory") || strings.Contains(complaint, "cannot allocate memory") {
			return fmt.Errorf("helm ran out of memory: %w", exit)
		}
		return fmt.Errorf("helm failed: %w", exit)
	}
	text, _, _ = strings.Cut(text, debugAdvice)
	if list, isOfSchema := strings.CutPrefix(text, schemaHeading); isOfSchema {
		if violations := parseViolations(chart.Name, list); len(violations) > 0 {
			return &RefusalError{Message: summarize(violations), Violations: violations}
		}
	}
	if subchart, isMismatch := strings.CutPrefix(text, "type mismatch on "); isMismatch {
		subchart, _, _ = strings.Cut(subchart, ":")
		violations := []Violation{{Path: []string{subchart}, Message: "must be a map, as it holds a subchart's values"}}
		return &RefusalError{Message: summarize(violations), Violations: violations}
	}
	refusal := parseTemplateFailure(text)
	if refusal == nil {
		return fmt.Errorf("helm cannot render the chart: %s", tidy(text))
	}
	content, err := c.open(chart)
	if err != nil {
		return err
	}
	refusal.DependsOnCluster = content.asksCluster(refusal)
	return refusal
}

// parseTemplateFailure returns nil if the text is not of a template. Of a chain of includes it keeps the last link.
func parseTemplateFailure(text string) *RefusalError {
	const file = `[^\s/:()"]+/([^\s:()"]+)`
	match := func(pattern string) []string { return regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(text) }
	if m := match(`^(?:execution|parse) error at \(` + file + `(:\d+)[:\d]*\): (.*)`); m != nil {
		return &RefusalError{Template: tidy(m[1] + m[2]), Message: tidy(m[3])}
	}
	if m := match(`^YAML parse error on ` + file + `: (?:error [^:]*: )*(?:yaml: )?(?:line \d+: )?(.*)`); m != nil {
		return &RefusalError{Template: tidy(m[1]), Message: tidy("what it renders is not a manifest: " + m[2])}
	}
	place := match(`^(?:.*\s)?` + file + `(:\d+):\d+:?\s+executing "`)
	cause := match(`^.*executing "[^"]*" at <(.*?)>:\s+(.*)`)
	if place == nil || cause == nil {
		return nil
	}
	// The text that tpl was given is a value, and may be secret.
	quotedValue := regexp.MustCompile(`(?s) "(?:[^"\\]|\\.)*": template: gotpl:\d+`)
	refusal := &RefusalError{
		Template: tidy(place[1] + place[2]),
		Message:  tidy(cause[1] + ": " + quotedValue.ReplaceAllString(cause[2], "")),
	}
	isOfSubchart := strings.HasPrefix(place[1], "charts/")
	value := regexp.MustCompile(`^\$?[\w.]*\.Values\.([\w.]+)$`).FindStringSubmatch(cause[1])
	if value != nil && !isOfSubchart {
		refusal.Value = strings.Split(value[1], ".")
	}
	return refusal
}

// asksCluster reports whether lookup or .Capabilities is used just above a failure. For a message of the chart's own,
// helm names only the outermost template, so the failure is also looked for by its first words.
func (f files) asksCluster(r *RefusalError) bool {
	question := regexp.MustCompile(`\blookup\s+["$.(]|\.Capabilities\b|capabilities\.`)
	file, number, _ := strings.Cut(r.Template, ":")
	failedLine, _ := strconv.Atoi(number) // without a line, only the words count
	firstWords := []byte(r.Message[:min(len(r.Message), 20)])
	for name, text := range f {
		if !strings.Contains(name, "templates/") || !question.Match(text) {
			continue
		}
		lastQuestion := -linesOfContext
		for i, line := range bytes.Split(text, []byte("\n")) {
			if question.Match(line) {
				lastQuestion = i
			}
			// A subchart's folder in the archive need not have the name that helm gives it.
			isNamed := path.Base(name) == path.Base(file) && i+1 == failedLine
			if (isNamed || bytes.Contains(line, firstWords)) && i-lastQuestion < linesOfContext {
				return true
			}
		}
	}
	return false
}
