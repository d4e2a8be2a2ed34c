// Package imageversion reads the versions in images' tags, and asks registries which tag is exact and which is newer.
//
// Tags follow no standard. So a tag is taken apart into numbers, which may change, and a flavour, which is all else and
// may not. Two tags are compared only if they have the same flavour and shape.
package imageversion

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/imagename"
)

// A version is a tag in its parts. In v1.2.3-rc1-alpine-ls45 they are v, 1.2.3, rc1, alpine and ls45.
type version struct {
	tag string
	// prefix is all that comes before the numbers, such as "v" or "RELEASE.".
	prefix  string
	numbers []int
	// stage orders the pre-releases of one set of numbers, and then its release.
	stage [2]int
	// suffix holds the words after the numbers. A count of builds is "ls#" or the like there, and a commit is "#".
	suffix []string
	// builds holds those counts.
	builds []int
	// program is the last segment of the repository, since some programs number their releases in their own way.
	program string
}

var (
	// A number that ends a word, as in alpine3.20 or pg16, is part of a flavour.
	versionedTag = regexp.MustCompile(`^((?:[A-Za-z][A-Za-z0-9.]*[-_])*?(?:[vVr]|[A-Za-z]+\.)?)` +
		`(20\d\d-\d\d-\d\d(?:T\d\d-\d\d-\d\dZ)?|\d+(?:\.\d+)*)(.*)$`)
	digits     = regexp.MustCompile(`\d+`)
	hexWord    = regexp.MustCompile(`^g?[0-9a-f]{7,64}$`)
	date       = regexp.MustCompile(`^20\d\d((0[1-9]|1[0-2])(([0-2]\d|3[01])\d{0,6})?)?$`)
	preRelease = regexp.MustCompile(`(?i)^(?:[-_.]?(dev|alpha|beta|preview|pre|rc)[-.]?(\d*)|(a|b)(\d+))($|[-_.].*)`)
	buildCount = regexp.MustCompile(`^(ls|r|p|b|build\.?|[ce]e\.|)(\d+)$`)
)

const releaseStage = 5

var stages = map[string]int{"dev": 0, "alpha": 1, "a": 1, "beta": 2, "b": 2, "pre": 3, "preview": 3, "rc": 4}

// parse fails for a tag that has no version, such as a word or a commit.
func parse(program, tag string) (version, bool) {
	parts := versionedTag.FindStringSubmatch(tag)
	if parts == nil {
		return version{}, false
	}
	v := version{tag: tag, prefix: parts[1], stage: [2]int{releaseStage}, program: program}
	if isCommit(words(tag[len(v.prefix):])[0]) {
		return version{}, false
	}
	for _, text := range digits.FindAllString(parts[2], -1) {
		number, err := strconv.Atoi(text)
		if err != nil {
			return version{}, false
		}
		v.numbers = append(v.numbers, number)
	}
	rest := parts[3]
	// Without a number, dev is as often a flavour that has more tools.
	if pre := preRelease.FindStringSubmatch(rest); pre != nil && pre[1]+pre[2] != "dev" {
		number, _ := strconv.Atoi(pre[2] + pre[4]) // it may have none
		v.stage, rest = [2]int{stages[strings.ToLower(pre[1]+pre[3])], number}, pre[5]
	}
	for i, word := range words(rest) {
		count := buildCount.FindStringSubmatch(word)
		switch {
		case isCommit(word):
			word = "#"
		case count == nil:
		// A bare number after another word belongs to that word, as in debian-12, unless it is a date.
		case count[1] != "" || i == 0 || len(word) >= len("YYYYMMDD"):
			number, _ := strconv.Atoi(count[2]) // one that is too large sorts last
			word, v.builds = count[1]+"#", append(v.builds, number)
		}
		v.suffix = append(v.suffix, word)
	}
	return v, true
}

// parseAll leaves out the tags that have no version.
func parseAll(program string, tags []string) (versions []version) {
	for _, tag := range tags {
		if v, ok := parse(program, tag); ok {
			versions = append(versions, v)
		}
	}
	return versions
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '-' || r == '_' })
}

// isCommit also holds for a commit that happens to have only digits.
func isCommit(word string) bool { return hexWord.MatchString(word) && !date.MatchString(word) }

func (v version) isPreRelease() bool { return v.stage[0] != releaseStage }

// year returns that of a calendar version, such as 2025.1.3 or 20250103, and 0 for any other.
func (v version) year() int {
	first := strconv.Itoa(v.numbers[0])
	if !date.MatchString(first) {
		return 0
	}
	year, _ := strconv.Atoi(first[:4]) // it has just matched
	return year
}

// twoNumberSeries matches the databases for which 10.11 or 8.4 is a major version.
var twoNumberSeries = regexp.MustCompile(`^(mariadb|mysql(-server)?|percona(-server)?|mongo(db)?(-community-server)?)$`)

// major returns the numbers that a compatible release keeps.
func (v version) major() []int {
	isOldPostgres := v.program == "postgres" && v.numbers[0] < 10
	switch {
	case v.year() != 0:
		return []int{v.year()}
	case v.numbers[0] == 0 || isOldPostgres || twoNumberSeries.MatchString(v.program):
		return v.numbers[:min(2, len(v.numbers))]
	}
	return v.numbers[:1]
}

// precision counts the numbers. PostgreSQL has had one fewer since version 10, so 16.4 is as precise as 9.6.24.
func (v version) precision() int {
	if v.program == "postgres" && v.numbers[0] >= 10 && len(v.numbers) > 1 {
		return len(v.numbers) + 1
	}
	return len(v.numbers)
}

// isExact reports whether the tag names one release, and not a series of them.
func (v version) isExact() bool {
	namesBuild := slices.ContainsFunc(v.suffix, isBuild)
	isDateOrSerial := v.numbers[0] >= 1000 && v.numbers[0] != v.year()
	isNumberedPreRelease := v.isPreRelease() && v.stage[1] > 0
	return v.precision() >= 3 || namesBuild || isDateOrSerial || isNumberedPreRelease
}

func isBuild(word string) bool { return strings.HasSuffix(word, "#") }

// compare orders versions from old to new, and those of one release from less exact to more.
func compare(a, b version) int {
	return cmp.Or(
		slices.Compare(a.numbers, b.numbers),
		slices.Compare(a.stage[:], b.stage[:]),
		slices.Compare(a.builds, b.builds),
	)
}

// Floats reports whether an image's name is likely to stand for another release tomorrow. That is so with no tag, with
// a word such as latest or alpine, and with part of a version, such as 16, v2 or 2025.1. It holds for every tag that
// croft.yaml refuses or warns of, and never for a name with a digest. It asks no registry.
func Floats(image string) bool {
	name := imagename.Split(image)
	switch {
	case name.Digest != "":
		return false
	case !name.HasVersion() || slices.Contains(words(name.Tag), "latest"):
		return true
	}
	v, parsed := parse(name.Base(), name.Tag)
	return parsed && !v.isExact()
}
