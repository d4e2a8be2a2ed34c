package installers

import (
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// scriptThat returns the first script whose text passes a test, or "". It is for finding a setting, which may stand in
// a script that installs nothing itself.
func (e *Evidence) scriptThat(fits func(text string) bool) string {
	for _, script := range e.scripts() {
		if fits(script.Text) {
			return script.File
		}
	}
	return ""
}

// installsFlux fits a line that installs Flux, other than in a comment.
var installsFlux = regexp.MustCompile(
	`(?m)^[^#\n]*(flux (install|bootstrap)|flux_bootstrap|flux[-_]operator|flux2\b|microsoft\.flux)`)

// testCluster fits a step that starts a cluster on the machine that runs it.
var testCluster = regexp.MustCompile(
	`kind-action|setup-(?:kind|minikube|k3d)|k3d-action|kind create cluster|k3d cluster create|minikube start`)

// InstallsFlux reports whether a script may install Flux itself. A workflow's own cluster ends with the run.
func (e *Evidence) InstallsFlux() bool {
	return e.scriptThat(func(text string) bool {
		isTest := strings.Contains(text, "\njobs:") && testCluster.MatchString(text)
		// The action only fetches the program.
		return !isTest && installsFlux.MatchString(strings.ReplaceAll(text, "fluxcd/flux2/action", ""))
	}) != ""
}

// TurnsOff returns a script that turns one of Flux's feature gates off, or "".
func (e *Evidence) TurnsOff(gate string) string {
	return e.scriptThat(func(text string) bool { return strings.Contains(text, gate+"=false") })
}

// Substitutes returns a script that may fill a variable in with envsubst, or "".
func (e *Evidence) Substitutes(variable string) string {
	return e.scriptThat(func(text string) bool {
		return strings.Contains(text, "envsubst") && strings.Contains(text, variable)
	})
}

// setsDecryption fits the flag of flux create, and the field in YAML, JSON or HCL.
var setsDecryption = regexp.MustCompile(`--decryption-provider|(?s:decryption["'\\]*\s*[:={,].{0,120}provider)`)

// AddsDecryption returns a script that may give decryption to the Kustomization of some name, or "".
func (e *Evidence) AddsDecryption(name string) string {
	return e.scriptThat(func(text string) bool {
		return strings.Contains(text, name) && setsDecryption.MatchString(text)
	})
}

// Fills reports whether a key may be put into a ConfigMap or a Secret, since one installer names both.
func (e *Evidence) Fills(store fluxbuild.ID, key string) bool {
	return slices.ContainsFunc(e.scan().installers, func(i installer) bool {
		return i.names[normalize(store.Name)] && i.names[normalize(key)] && i.mentions(store.Type)
	})
}
