package kube

import (
	"path"
	"strings"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/plan"
)

// DumpAnnotations has the backup operator take what a command prints in a pod of c's as a snapshot. No word may hold
// both kinds of quote, which the operator could not read.
func DumpAnnotations(c *plan.Component, command []string) map[string]string {
	var words []string
	for _, word := range command {
		switch {
		case word != "" && !strings.ContainsAny(word, " \t\n'\""):
		case strings.Contains(word, "'"):
			word = `"` + word + `"`
		default:
			word = "'" + word + "'"
		}
		words = append(words, word)
	}
	return map[string]string{
		"k8up.io/backupcommand":  strings.Join(words, " "),
		"k8up.io/file-extension": path.Ext(backuplayout.DumpPath(c, "")),
	}
}
