package model

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

// A span is the minor releases that a version or a range may stand for. Each is 1000 times its major plus its minor.
type span struct{ lowest, highest int }

const largestPart = 999

var (
	anyRelease   = span{0, minorRelease(largestPart, largestPart)}
	versionParts = regexp.MustCompile(`(\d+)(?:\.(\d+))?(?:\.(\d+))?`)
)

func minorRelease(major, minor uint64) int {
	return int(min(major, largestPart)*(largestPart+1) + min(minor, largestPart))
}

// spanOf reads a version or a range. Anything else, such as a branch or a digest, may be any release.
func spanOf(text string) span {
	text, _, _ = strings.Cut(strings.TrimPrefix(text, "refs/tags/"), "@")
	if v, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v")); err == nil {
		return span{minorRelease(v.Major(), v.Minor()), minorRelease(v.Major(), v.Minor())}
	}
	constraint, err := semver.NewConstraint(text)
	if err != nil {
		return anyRelease
	}
	var allowed []int
	for _, v := range possibleEnds(text) {
		if constraint.Check(v) {
			allowed = append(allowed, minorRelease(v.Major(), v.Minor()))
		}
	}
	if len(allowed) == 0 {
		return anyRelease
	}
	return span{slices.Min(allowed), slices.Max(allowed)}
}

// possibleEnds returns the versions at which a range may start or end: those that it spells, and their neighbours.
func possibleEnds(text string) []*semver.Version {
	around := func(part string) []uint64 {
		n, _ := strconv.ParseUint(part, 10, 32)
		return []uint64{0, max(n, 1) - 1, n, n + 1, largestPart}
	}
	var ends []*semver.Version
	for _, parts := range versionParts.FindAllStringSubmatch(text, -1) {
		for _, major := range around(parts[1]) {
			for _, minor := range around(parts[2]) {
				for _, patch := range around(parts[3]) {
					ends = append(ends, semver.New(major, minor, patch, "", ""))
				}
			}
		}
	}
	return ends
}

// before reports whether all of the span precedes a minor release such as 2.6.
func (s span) before(release string) bool { return s.highest < spanOf(release+".0").lowest }

// from reports whether all of the span is a minor release such as 2.6, or later.
func (s span) from(release string) bool { return s.lowest >= spanOf(release+".0").lowest }

// age compares the span with the last minor release that is known.
func (s span) age(release string) schema.Age {
	switch known := spanOf(release + ".0").lowest; {
	case s.highest <= known:
		return schema.NotNewer
	case s.lowest > known:
		return schema.Newer
	}
	return schema.UnknownAge
}

// String names the releases, as in "2.5" or "2.7 or later".
func (s span) String() string {
	name := func(release int) string {
		return fmt.Sprintf("%d.%d", release/(largestPart+1), release%(largestPart+1))
	}
	switch {
	case s.lowest == s.highest:
		return name(s.lowest)
	case s.highest%(largestPart+1) == largestPart:
		return name(s.lowest) + " or later"
	case s.lowest == 0:
		return name(s.highest) + " or earlier"
	}
	return name(s.lowest) + " to " + name(s.highest)
}

// A pin is a place where the repository says which release of a project it installs.
type pin struct {
	span
	at fluxbuild.Value
}

func pinAt(version fluxbuild.Value) pin { return pin{spanOf(version.Text()), version} }

// pinOfSource reads the reference of a GitRepository or an OCIRepository, in Flux's order of precedence.
func pinOfSource(source *fluxbuild.Object) pin {
	reference := source.Get("spec", "ref")
	for _, key := range []string{"commit", "digest", "name", "semver", "tag"} {
		if reference.Get(key).Exists() {
			return pinAt(reference.Get(key))
		}
	}
	return pin{anyRelease, reference}
}

var versionInAddress = regexp.MustCompile(`[/=](v\d+\.\d+\.\d+)`)

// remotePins returns the releases in the addresses of a project's remote manifests that are applied to a target.
func (c *Cluster) remotePins(project *schema.Project, target string, installs func(address string) bool) []pin {
	var pins []pin
	for _, k := range c.Kustomizations {
		for _, gap := range k.Gaps {
			address := gap.At.Text()
			if !strings.Contains(address, project.Repository) || !installs(address) || k.Destination() != target {
				continue
			}
			p := pin{anyRelease, gap.At}
			if match := versionInAddress.FindStringSubmatch(address); match != nil {
				p.span = spanOf(match[1])
			}
			pins = append(pins, p)
		}
	}
	return pins
}

// hasAddress reports whether a source's URL ends in some path.
func hasAddress(source *fluxbuild.Object, end string) bool {
	url := strings.TrimSuffix(strings.TrimRight(source.Get("spec", "url").Text(), "/"), ".git")
	return strings.HasSuffix(url, "/"+end)
}

// chartPin returns the version of a release's chart.
func (c *Cluster) chartPin(r *charts.Release) pin {
	reference := r.Get("spec", "chartRef")
	// A chart from git has whatever version is there.
	if chart := r.Get("spec", "chart", "spec"); chart.Get("sourceRef", "kind").Text() == "HelmRepository" {
		return pinAt(chart.Get("version"))
	}
	switch source := c.Find(r.Refer(reference.Get("kind").Text()+"."+fluxbuild.SourceGroup, reference)); {
	case source == nil:
		return pin{anyRelease, r.Spec()}
	case source.Kind == "HelmChart":
		return pinAt(source.Get("spec", "version"))
	default:
		return pinOfSource(source)
	}
}

// ageOf compares the release of a project in a target with that of its built-in schemas. It is known only if all that
// installs the project agrees.
func (c *Cluster) ageOf(project *schema.Project, target string) schema.Age {
	if project == schema.Flux {
		return c.FluxIn(target).releases.age(project.Release)
	}
	var ages []schema.Age
	for _, r := range c.Releases() {
		last, isItsChart := project.Charts[r.Chart]
		if isItsChart && r.InstallTarget == target && slices.Contains(r.Installs(), project.Group) {
			ages = append(ages, c.chartPin(r).age(last))
		}
	}
	for _, p := range c.remotePins(project, target, func(string) bool { return true }) {
		ages = append(ages, p.age(project.Release))
	}
	for _, source := range c.OfType(fluxbuild.GitRepositoryType) {
		if hasAddress(source, project.Repository) {
			ages = append(ages, pinOfSource(source).age(project.Release))
		}
	}
	if ages = slices.Compact(ages); len(ages) == 1 {
		return ages[0]
	}
	return schema.UnknownAge
}
