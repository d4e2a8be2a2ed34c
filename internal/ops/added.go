package ops

import (
	"slices"

	"github.com/croft/croft/internal/spec"
)

// An AddedApp says what stands between an app that is new in croft.yaml and its start.
type AddedApp struct {
	Name string
	// Secrets names those that it reads, and that the user supplies.
	Secrets []string
	// Platforms lists those that the project has, or else the rehearsal that it can start.
	Platforms []TargetKind
	// NeedsImagesFlag is set if a plain croft up would not run its image.
	NeedsImagesFlag bool
}

func (p Project) added(s *spec.Spec, name string) AddedApp {
	added := AddedApp{Name: name, NeedsImagesFlag: !s.Up.Images}
	for _, text := range s.Apps[name].Texts() {
		for _, reference := range text.References() {
			if kind, secret := reference.Cut(); kind == "secret" {
				added.Secrets = append(added.Secrets, string(secret))
			}
		}
	}
	slices.Sort(added.Secrets)
	added.Secrets = slices.Compact(added.Secrets)
	for _, platform := range p.platformsHolding(name) {
		added.Platforms = append(added.Platforms, platform.Kind)
	}
	if len(added.Platforms) == 0 {
		added.Platforms = []TargetKind{Local}
	}
	return added
}
