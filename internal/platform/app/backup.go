package app

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// consistency returns how the app is backed up, and its variables with those that this needs.
func consistency(app spec.Member) (plan.Consistency, map[string]plan.Text) {
	env := maps.Clone(app.Env)
	if env == nil && app.Backup.Dump != nil {
		env = map[string]plan.Text{}
	}
	return plan.Consistency{
		Dump: plainCommand(app.Backup.Dump, "CROFT_DUMP", env),
		Load: plainCommand(app.Backup.Load, "CROFT_LOAD", env),
		Stop: app.Backup.Stop,
	}, env
}

// plainCommand returns a command that can be run from outside the app, as it stands. A word that has a reference, or
// both kinds of quote, cannot be. Then each word becomes one of the app's variables, and sh puts them together.
func plainCommand(command []plan.Text, prefix string, env map[string]plan.Text) (words []string) {
	needsVariable := func(word plan.Text) bool {
		return word.References() != nil || strings.Contains(string(word), "'") && strings.Contains(string(word), `"`)
	}
	if !slices.ContainsFunc(command, needsVariable) {
		for _, word := range command {
			words = append(words, strings.ReplaceAll(string(word), "((((", "(("))
		}
		return words
	}
	script := "exec"
	for i, word := range command {
		name := fmt.Sprint(prefix, "_", i)
		env[name], script = word, script+` "$`+name+`"`
	}
	return []string{"sh", "-c", script}
}
