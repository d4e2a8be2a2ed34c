package rules

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

// scpAddress fits user@host:path, even with ssh:// put before it.
var scpAddress = regexp.MustCompile(`^(ssh://)?((?:[\w.-]+@)?[\w.-]+):(/?[\w~][^:@]*)$`)

// reportSyncURL reports an address that only git itself understands. The Flux operator takes any text, and copies it
// into a GitRepository. Without a scheme the API server refuses that, and with one the path is read as a port.
func reportSyncURL(p *check.Pass) {
	for _, instance := range p.RootInstances() {
		url := instance.Get("sync", "url")
		match := scpAddress.FindStringSubmatch(url.Text())
		isGit := cmp.Or(instance.Get("sync", "kind").Text(), "GitRepository") == "GitRepository"
		patches := instance.Get("kustomize")
		mayBePatched := len(patches.Strings("/spec/url"))+len(patches.Strings(" url:")) > 0
		if match == nil || !isGit || mayBePatched {
			continue
		}
		first, _, _ := strings.Cut(match[3], "/")
		if hasPort := match[1] != "" && strings.Trim(first, "0123456789") == ""; !hasPort {
			p.Report(check.Error, url, "Write ssh://"+match[2]+"/"+strings.TrimPrefix(match[3], "/")+".",
				"the instance's sync.url has a colon before its path, as scp has, "+
					"and Flux refuses the GitRepository that is made of it")
		}
	}
}

// isNullVariable reports whether a field is an inline variable of a Kustomization that is applied, and is null. The API
// server drops a null when it decodes an object, but server-side apply merges first, and validation then refuses it.
func isNullVariable(o *fluxbuild.Object, field fluxbuild.Value) bool {
	isVariable := o.Type == fluxbuild.KustomizationType && strings.HasPrefix(field.Path(), "spec.postBuild.substitute.")
	i := model.IndexOfIssue(o, fluxbuild.Retyped, field)
	return isVariable && i >= 0 && !o.SubstitutionIssues[i].Result.Exists()
}

// reportEmptiedVariables reports the variables that a parent's substitution leaves null.
func reportEmptiedVariables(p *check.Pass) {
	for o, m := range substitutionIssues(p, fluxbuild.Retyped) {
		isUndefined := model.IndexOfIssue(o, fluxbuild.Undefined, m.At) >= 0
		if !isNullVariable(o, m.At) || isUndefined && p.VariableInjector() != nil {
			continue
		}
		cause := "is substituted"
		if isUndefined {
			cause = "is blanked, since " + o.Owner.String() + " does not define it"
		}
		const fix = `Give the variable a value. For an empty one, put the quotes inside it, as in '""'.`
		p.ReportUnless(mayComeOutOtherwise(p, o, m), nil, m.At, fix,
			"%s: after %s %s, %s must be a string, but is null", o.ID, m.Text, cause, m.At.Path())
	}
}

// reportNullVariables reports the variables that are written without a value.
func reportNullVariables(p *check.Pass) {
	for _, o := range p.OfType(fluxbuild.KustomizationType) {
		for _, value := range o.AsBuilt().Get("spec", "postBuild", "substitute").Fields() {
			if !value.Exists() && !model.NeverApplied(o) {
				p.Report(check.Error, value, `Write "" for an empty value.`,
					"%s: %s must be a string, but is null", o.ID, value.Path())
			}
		}
	}
}
