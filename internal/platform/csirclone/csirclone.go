// Package csirclone defines csi-driver-rclone.
package csirclone

import (
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Define returns csi-driver-rclone.
func Define(*spec.Spec) plan.Definition {
	return plan.Definition{Component: plan.Component{Name: "csi-driver-rclone", Title: "csi-driver-rclone"}}
}
