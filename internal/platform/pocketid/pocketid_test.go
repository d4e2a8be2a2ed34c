package pocketid

import (
	"testing"

	"github.com/croft/croft/internal/spec"
)

func TestRequestsAreNotLoggedSinceALinksCodeIsInItsPath(t *testing.T) {
	if level := workload(&spec.Spec{Name: "home"}).Env["LOG_LEVEL"]; level != "error" {
		t.Errorf("the level is %q", level)
	}
}
