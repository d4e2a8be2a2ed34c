package model

import (
	"path"
	"regexp"
)

var (
	bootstrapResource = regexp.MustCompile(`(?ms)^resource\s+"flux_bootstrap_git".*?^\}`)
	bootstrapVersion  = regexp.MustCompile(`(?m)^\s*version\s*=\s*"(v\d+\.\d+\.\d+)"`)
	bootstrapPath     = regexp.MustCompile(`(?m)^\s*path\s*=\s*"([^"$]+)"`)
)

// findTerraformPins reads the releases that Flux's Terraform provider bootstraps the cluster with. There are none if a
// resource that may be this cluster's does not spell its version.
func (c *Cluster) findTerraformPins() []pin {
	var pins []pin
	for _, file := range c.Repository.Files() {
		if path.Ext(file) != ".tf" {
			continue
		}
		text, _ := c.Repository.Text(file)
		for _, at := range bootstrapResource.FindAllStringIndex(text.Text(), -1) {
			block := text.Text()[at[0]:at[1]]
			folder := bootstrapPath.FindStringSubmatch(block)
			if folder != nil && path.Join(".", folder[1]) != c.Entry {
				continue
			}
			version := bootstrapVersion.FindStringSubmatchIndex(block)
			if version == nil {
				return nil
			}
			pins = append(pins, pin{spanOf(block[version[2]:version[3]]), text.At(at[0] + version[2])})
		}
	}
	return pins
}
