package report

import (
	"io"
	"net/url"
	"path"
	"slices"

	"github.com/croft/croft/internal/check"
)

// These are the parts of SARIF 2.1.0 that croft fills.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		FullDescription  sarifText `json:"fullDescription"`
		Help             sarifText `json:"help"`
	}
	sarifInvocation struct {
		ExecutionSuccessful bool                `json:"executionSuccessful"`
		Notifications       []sarifNotification `json:"toolExecutionNotifications"`
	}
	sarifNotification struct {
		Level   check.Severity `json:"level"`
		Message sarifText      `json:"message"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		RuleIndex int             `json:"ruleIndex"`
		Level     check.Severity  `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

// SARIF writes a log for code scanning. prefix is as for [GitHub], and version is croft's.
func SARIF(w io.Writer, r *check.Report, prefix, version string) error {
	run := sarifRun{Results: []sarifResult{}}
	run.Tool.Driver = sarifDriver{Name: "croft", Version: version}
	for _, rule := range r.Rules {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{
			ID:               rule.Name,
			ShortDescription: sarifText{rule.Summary},
			FullDescription:  sarifText{rule.Summary},
			Help:             sarifText{rule.Doc},
		})
	}
	for _, f := range r.Findings {
		var location sarifLocation
		location.Physical.Artifact.URI = (&url.URL{Path: path.Join(prefix, f.File)}).String()
		location.Physical.Region.StartLine = f.Line
		index := slices.IndexFunc(r.Rules, func(rule *check.Rule) bool { return rule.Name == f.Rule })
		run.Results = append(run.Results, sarifResult{
			RuleID:    f.Rule,
			RuleIndex: index,
			Level:     f.Severity,
			Message:   sarifText{f.Message + ". " + f.Fix},
			Locations: []sarifLocation{location},
		})
	}
	invocation := sarifInvocation{ExecutionSuccessful: true, Notifications: []sarifNotification{}}
	for _, s := range r.Skipped {
		message := sarifText{"Not checked: " + s.Subject + ": " + s.Reason}
		invocation.Notifications = append(invocation.Notifications, sarifNotification{check.Note, message})
	}
	run.Invocations = []sarifInvocation{invocation}
	return encode(w, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}
