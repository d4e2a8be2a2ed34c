package ops

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/suggest"
	"github.com/croft/croft/internal/tree"
)

// A RemovedApp says what was taken out of croft.yaml, and what the app leaves behind.
type RemovedApp struct {
	// Text is the lines that were taken out.
	Text string
	// Database is the name of its database, if it had one.
	Database string
	// Volumes names those that each platform holds.
	Volumes []string
	// Elsewhere says where each of its other volumes is, as in "media is /srv/media on its node".
	Elsewhere []string
	// MayHaveMore is set if croft could not see all that the app has: it has a chart or manifests, or had a mistake.
	MayHaveMore bool
	// Platforms lists those that the project has, each of which runs the app until it is told of the edit.
	Platforms []RemovedFrom
}

// RemovedFrom is a platform that may hold a removed app's data.
type RemovedFrom struct {
	Kind TargetKind
	// Folder holds the app's volumes on this machine. It is empty for a cluster.
	Folder string
}

// Remove takes an app out of croft.yaml, even one that has a mistake. It deletes no data, and stops nothing.
func (p Project) Remove(name string) (RemovedApp, error) {
	d, err := p.readDraft()
	if err != nil {
		return RemovedApp{}, err
	}
	removal, err := spec.RemoveApp(d.saved, name)
	if err != nil {
		return RemovedApp{}, cmp.Or(repo.CheckConflicts(d.dir, p.Croft, spec.FileName), err)
	}
	rest, err := spec.ParseDraft(removal.Blanked, d.dir, platform.Check)
	if err != nil && removal.Text != "" {
		// Wrapped problems would be printed alone, without this reason.
		return RemovedApp{}, fmt.Errorf("%s was not removed, since the rest of the file would have mistakes:\n%s",
			name, err.Error())
	}
	if err != nil {
		return RemovedApp{}, err
	}
	if removal.Text == "" {
		return RemovedApp{}, noSuchApp(rest, name)
	}
	removed := RemovedApp{MayHaveMore: true}
	if hadNoMistake := d.replace(d.saved) == nil; hadNoMistake {
		removed = leftBy(name, d.Spec.Apps[name])
	}
	if err := d.replace(removal.Content); err != nil {
		return RemovedApp{}, err
	}
	removed.Text, removed.Platforms = removal.Text, p.platformsHolding(name)
	return removed, d.save()
}

func noSuchApp(s *spec.Spec, name string) error {
	if slices.Contains(platform.Names(), name) {
		return fmt.Errorf("%s is a part of the platform, and no app; to turn it off, write: "+
			"components: {%s: {enabled: false}}", name, name)
	}
	return fmt.Errorf("%s has no app named %q%s",
		spec.FileName, name, suggest.Hint(name, slices.Sorted(maps.Keys(s.Apps))))
}

func leftBy(name string, app spec.App) RemovedApp {
	removed := RemovedApp{MayHaveMore: app.Chart != nil || app.Manifests != ""}
	if app.Database != nil {
		removed.Database = (&plan.Component{Name: name}).DatabaseName()
	}
	volumes := app.AllVolumes()
	for _, key := range slices.Sorted(maps.Keys(volumes)) {
		switch volume := volumes[key]; {
		case volume.Scratch:
		case volume.Host != "":
			removed.Elsewhere = append(removed.Elsewhere, key+" is "+volume.Host+" on its node")
		case volume.Folder != "":
			removed.Elsewhere = append(removed.Elsewhere, key+" is the shared folder "+volume.Folder)
		case volume.Remote != "":
			removed.Elsewhere = append(removed.Elsewhere, key+" is on the remote "+volume.Remote)
		default:
			removed.Volumes = append(removed.Volumes, key)
		}
	}
	return removed
}

func (p Project) platformsHolding(app string) (platforms []RemovedFrom) {
	if state, err := p.state(); err == nil && state.Exists() {
		platforms = append(platforms, RemovedFrom{Local, state.VolumesDir(app)})
	}
	if state, err := serverState(); err == nil && p.isServed() {
		platforms = append(platforms, RemovedFrom{Server, state.VolumesDir(app)})
	}
	if p.hasFile(tree.Entry) {
		platforms = append(platforms, RemovedFrom{Kind: Cluster})
	}
	return platforms
}
