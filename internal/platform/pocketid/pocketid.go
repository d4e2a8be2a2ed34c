// Package pocketid defines Pocket ID.
package pocketid

import (
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Define returns Pocket ID.
func Define(*spec.Spec) plan.Definition {
	return plan.Definition{Component: plan.Component{Name: "pocket-id", Title: "Pocket ID"}}
}
