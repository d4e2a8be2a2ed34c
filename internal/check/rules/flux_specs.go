package rules

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

var fluxSpecInvalid = &check.Rule{
	Name:    "flux-spec-invalid",
	Summary: "The API server would accept one of Flux's objects, and its controller would not.",
	Doc: `The object is applied and never becomes ready. The usual causes are habits from other programs: a chart named
repo/name as on helm's command line, a tag in the address of an OCIRepository or an ImageRepository, an oci:// address
without type: oci, a colon after the host of an ssh:// address, "latest" as a version, and a pattern that Go does not
support.

It is an error, unless the object is suspended.`,
	Run: runFluxSpecInvalid,
}

const (
	helmRepositoryType = "HelmRepository." + fluxbuild.SourceGroup
	imageGroup         = "image.toolkit.fluxcd.io"
)

var fluxSpecChecks = map[string]func(*check.Pass, *fluxbuild.Object){
	fluxbuild.GitRepositoryType:              checkGitRepository,
	"OCIRepository." + fluxbuild.SourceGroup: checkOCIRepository,
	helmRepositoryType:                       checkHelmRepository,
	"HelmChart." + fluxbuild.SourceGroup:     checkChart,
	fluxbuild.HelmReleaseType:                checkChart,
	"ImageRepository." + imageGroup:          checkImageRepository,
	"ImagePolicy." + imageGroup:              checkImagePolicy,
}

func runFluxSpecInvalid(p *check.Pass) {
	for _, o := range p.Objects {
		run := fluxSpecChecks[o.Type]
		if run != nil && !model.Suspended(o).Exists() && !model.NeverApplied(o) {
			run(p, o)
		}
	}
}

// plainText returns a string that is known and has no placeholder left in it, or else "".
func plainText(v fluxbuild.Value) string {
	if v.Type() != fluxbuild.String || !v.Known() || strings.Contains(v.Text(), "${") {
		return ""
	}
	return v.Text()
}

func checkGitRepository(p *check.Pass, o *fluxbuild.Object) {
	address := o.Get("spec", "url")
	if _, err := url.Parse(plainText(address)); err != nil && strings.HasPrefix(address.Text(), "ssh://") {
		p.Report(check.Error, address, "Put a slash after the host, as in ssh://git@example.org/owner/name.",
			"%s: spec.url is not a URL: only a port may follow a colon after the host", o.ID)
	}
	if reference := o.Get("spec", "ref"); !reference.Get("commit").Exists() && !reference.Get("name").Exists() {
		checkVersionRange(p, o, reference.Get("semver"))
	}
}

func checkOCIRepository(p *check.Pass, o *fluxbuild.Object) {
	address := o.Get("spec", "url")
	if name, isOCI := strings.CutPrefix(plainText(address), "oci://"); isOCI && hasTagOrDigest(name) {
		p.Report(check.Error, address, "Move it to spec.ref.", "%s: spec.url cannot have a tag or a digest", o.ID)
	}
	if reference := o.Get("spec", "ref"); !reference.Get("digest").Exists() {
		checkVersionRange(p, o, reference.Get("semver"))
	}
}

func hasTagOrDigest(name string) bool { return strings.Contains(path.Base(name), ":") }

func checkHelmRepository(p *check.Pass, o *fluxbuild.Object) {
	address, repositoryType := o.Get("spec", "url"), o.Get("spec", "type").Text()
	if strings.HasPrefix(address.Text(), "oci://") && (repositoryType == "" || repositoryType == "default") {
		p.Report(check.Error, address, "Add type: oci.", "%s has an oci:// address, but is not of type oci", o.ID)
	}
}

// remoteChartName is what source-controller demands of a chart in any HelmRepository.
var remoteChartName = regexp.MustCompile(`^([-a-z0-9]+/?\.?)+$`)

func checkChart(p *check.Pass, o *fluxbuild.Object) {
	spec := o.Spec()
	if o.Type == fluxbuild.HelmReleaseType {
		spec = spec.Get("chart", "spec")
	}
	if spec.Get("sourceRef", "kind").Text() != "HelmRepository" {
		return
	}
	repository := p.Find(o.Refer(helmRepositoryType, spec.Get("sourceRef")))
	isHTTP := repository != nil && strings.HasPrefix(repository.Get("spec", "url").Text(), "http")
	switch chart := plainText(spec.Get("chart")); {
	case isHTTP && repository.Get("spec", "type").Text() == "oci":
		p.Report(check.Error, repository.Get("spec", "url"), "Remove the type, or start the address with oci://.",
			"%s is of type oci, but has an HTTP address", repository.ID)
		return
	case chart != "" && !remoteChartName.MatchString(chart):
		p.Report(check.Error, spec.Get("chart"), "Give only its name. The address belongs in the HelmRepository.",
			"%s: a chart's name in a HelmRepository has only lower-case letters, digits, hyphens, dots and slashes",
			o.ID)
	case isHTTP && strings.Contains(chart, "/"):
		p.Report(check.Error, spec.Get("chart"), "Write "+path.Base(chart)+" alone.",
			"%s: a chart in an HTTP repository has nothing before its name, unlike %q on helm's command line",
			o.ID, chart)
	}
	if isHTTP {
		checkVersionRange(p, o, spec.Get("version"))
	}
}

func checkImageRepository(p *check.Pass, o *fluxbuild.Object) {
	image := o.Get("spec", "image")
	if name := plainText(image); strings.Contains(name, "://") || hasTagOrDigest(name) {
		p.Report(check.Error, image, "Give the name alone, as in registry.example.org/owner/name.",
			"%s: spec.image cannot have a scheme, a tag or a digest", o.ID)
	}
}

func checkImagePolicy(p *check.Pass, o *fluxbuild.Object) {
	checkVersionRange(p, o, o.Get("spec", "policy", "semver", "range"))
	pattern := o.Get("spec", "filterTags", "pattern")
	if _, err := regexp.Compile(plainText(pattern)); err != nil {
		p.Report(check.Error, pattern, "Write it in Go's syntax, which has no lookahead or lookbehind.",
			"%s: %s: %v", o.ID, pattern.Path(), err)
	}
}

func checkVersionRange(p *check.Pass, o *fluxbuild.Object, version fluxbuild.Value) {
	text := plainText(version)
	// An exact version may be found by its text, and most values are one.
	if _, err := semver.NewVersion(text); text == "" || err == nil {
		return
	}
	if _, err := semver.NewConstraint(text); err != nil {
		p.Report(check.Error, version, `Write a version or a range such as 1.x. The newest is "*".`,
			"%s: %s cannot be %q, which is neither a semantic version nor a range", o.ID, version.Path(), text)
	}
}
