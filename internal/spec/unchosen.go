package spec

import (
	"slices"

	"github.com/croft/croft/internal/imagename"
)

// UnchosenTag stands where an import could not find an image's version, until the user writes one.
const UnchosenTag = "CHOOSE-A-VERSION"

// refuseUnchosenTags comes before the jobs are given their app's image, so that each line is reported once.
func refuseUnchosenTags(l *ledger, s *Spec) {
	refuse := func(image string, at Path) {
		if name := imagename.Split(image); name.Tag == UnchosenTag {
			l.report(l.places[at.id()], at, "%s is not a version; write the exact one to run in its place, "+
				"as in %s:1.2.3", UnchosenTag, name.Repository)
		}
	}
	refuse(s.Postgres.Image, Path{"postgres", "image"})
	for name, app := range s.Apps {
		for member := range app.Members() {
			refuse(member.Image, slices.Concat(Path{"apps", name}, member.At, Path{"image"}))
		}
	}
}
