package ops

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/croft/croft/internal/holdings"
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
	// Elsewhere says where each volume is that no platform holds, as in "media is /srv/media on its node".
	Elsewhere []string
	// Platforms lists those that the project has, each of which runs the app until it is told of the edit.
	Platforms []RemovedFrom
}

// RemovedFrom is a platform that may hold a removed app's data.
type RemovedFrom struct {
	Kind TargetKind
	// Folder holds the app's volumes on this machine. It is empty for a cluster.
	Folder string
	// LeftData is what the platform's record says or, if that cannot be read, what croft.yaml said.
	LeftData
}

// LeftData is what one platform holds of an app.
type LeftData struct {
	// Database is the name of its database, if it has one.
	Database string
	Volumes  []string
	// MayHaveMore is set if croft could not see all that the app has: it has a chart or manifests, or had a mistake.
	MayHaveMore bool
}

// HasVolumes reports whether there are any, or may be.
func (d LeftData) HasVolumes() bool { return d.MayHaveMore || len(d.Volumes) > 0 }

// IsEmpty reports whether there is nothing to delete.
func (d LeftData) IsEmpty() bool { return d.Database == "" && !d.HasVolumes() }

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
	var removed RemovedApp
	declared := LeftData{MayHaveMore: true}
	if hadNoMistake := d.replace(d.saved) == nil; hadNoMistake {
		declared, removed.Elsewhere = leftBy(name, d.Spec.Apps[name])
	}
	if err := d.replace(removal.Content); err != nil {
		return RemovedApp{}, err
	}
	removed.Text, removed.Platforms = removal.Text, p.platformsHolding(name)
	for i, platform := range removed.Platforms {
		removed.Platforms[i].LeftData = declared
		if record, err := p.recordOf(platform.Kind); err == nil {
			removed.Platforms[i].LeftData = recordedData(record, name)
		}
	}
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

func leftBy(name string, app spec.App) (data LeftData, elsewhere []string) {
	data.MayHaveMore = app.Chart != nil || app.Manifests != ""
	if app.Database != nil {
		data.Database = (&plan.Component{Name: name}).DatabaseName()
	}
	volumes := app.AllVolumes()
	for _, key := range slices.Sorted(maps.Keys(volumes)) {
		switch volume := volumes[key]; {
		case volume.Scratch:
		case volume.Host != "":
			elsewhere = append(elsewhere, key+" is "+volume.Host+" on its node")
		case volume.Folder != "":
			elsewhere = append(elsewhere, key+" is the shared folder "+volume.Folder)
		case volume.Remote != "":
			elsewhere = append(elsewhere, key+" is on the remote "+volume.Remote)
		default:
			data.Volumes = append(data.Volumes, key)
		}
	}
	return data, elsewhere
}

func (p Project) recordOf(kind TargetKind) (record holdings.Record, err error) {
	if kind == Cluster {
		return repo.Holdings(p.Dir)
	}
	if kind == Local {
		state, err := p.state()
		if err != nil {
			return record, err
		}
		return state.Recorded()
	}
	state, err := serverState()
	if err != nil {
		return record, err
	} else if needsSudo(state) {
		return record, errNeedsSudo
	}
	err = asOwnerOf(state, func() error {
		record, err = state.Recorded()
		return err
	})
	return record, err
}

func recordedData(record holdings.Record, app string) (data LeftData) {
	for _, l := range holdings.Of(record.All(), app) {
		data.Database = cmp.Or(data.Database, l.Database)
		for _, key := range l.VolumeKeys() {
			volume := holdings.ParseVolume(key)
			data.MayHaveMore = data.MayHaveMore || volume.Kind == holdings.Packaged
			if volume.Kind == holdings.Own && !slices.Contains(data.Volumes, volume.Name) {
				data.Volumes = append(data.Volumes, volume.Name)
			}
		}
	}
	return data
}

func (p Project) platformsHolding(app string) (platforms []RemovedFrom) {
	if state, err := p.state(); err == nil && state.Exists() {
		platforms = append(platforms, RemovedFrom{Kind: Local, Folder: state.VolumesDir(app)})
	}
	if state, err := serverState(); err == nil && p.isServed() {
		platforms = append(platforms, RemovedFrom{Kind: Server, Folder: state.VolumesDir(app)})
	}
	if p.hasFile(tree.Entry) {
		platforms = append(platforms, RemovedFrom{Kind: Cluster})
	}
	return platforms
}
