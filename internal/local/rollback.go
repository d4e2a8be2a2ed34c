package local

import (
	"context"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/croft/croft/internal/health"
)

// rollbacksLock lets one process at a time change the record of the rollback points.
const rollbacksLock = runDir + "/rollbacks.lock"

// A RollbackPoint is an app as it was before an upgrade. Neither its images nor its set are removed while it stands.
type RollbackPoint struct {
	Time time.Time `json:"time"`
	// Images holds the image of each of its containers, by workload.
	Images map[string]FormerImage `json:"images"`
	// Set names its backup. With HasData and no Set, the user chose to do without one.
	Set     string `json:"set,omitempty"`
	HasData bool   `json:"hasData,omitempty"`
	// WasReady is set once a later version has been ready. Until then, another upgrade leaves the point as it is.
	WasReady bool `json:"wasReady,omitempty"`
}

// A FormerImage is one that an app ran before an upgrade.
type FormerImage struct {
	// Name is as croft.yaml had it, and Locked has the digest in croft.lock too, if there was one.
	Name   string `json:"name"`
	Locked string `json:"locked"`
	// Digest and ID are those of the stored image.
	Digest string `json:"digest,omitempty"`
	ID     string `json:"id,omitempty"`
}

type rollbackRecord struct {
	Points map[string]RollbackPoint `json:"points,omitempty"`
	// Abandoned holds, by app, the images that a rollback has left and could not take out of the project's croft.yaml.
	Abandoned map[string][]string `json:"abandoned,omitempty"`
}

func (s State) rollbackRecord() (rollbackRecord, error) {
	r := rollbackRecord{Points: map[string]RollbackPoint{}, Abandoned: map[string][]string{}}
	err := s.readJSON(rollbacksFile, &r)
	return r, ignoreMissing(err)
}

func (s State) updateRollbackRecord(ctx context.Context, change func(*rollbackRecord)) error {
	lock, err := s.lock(ctx, rollbacksLock)
	if err != nil {
		return err
	}
	defer lock.Close()
	before, err := s.rollbackRecord()
	if err != nil {
		return err
	}
	r, _ := s.rollbackRecord() // a copy of what has just been read
	if change(&r); reflect.DeepEqual(r, before) {
		return nil
	}
	return s.writeJSON(rollbacksFile, r)
}

// RollbackPoints returns the point of each app that has one. A rehearsal has none.
func (s State) RollbackPoints() (map[string]RollbackPoint, error) {
	r, err := s.rollbackRecord()
	return r.Points, err
}

// ForgetRollbackPoint is for an app that has been rolled back.
func (s State) ForgetRollbackPoint(ctx context.Context, app string) error {
	return s.updateRollbackRecord(ctx, func(r *rollbackRecord) { delete(r.Points, app) })
}

// Abandon has the next serve refuse to upgrade an app to some images, each named with its locked digest.
func (s State) Abandon(ctx context.Context, app string, images []string) error {
	return s.updateRollbackRecord(ctx, func(r *rollbackRecord) {
		r.Abandoned[app] = append(r.Abandoned[app], images...)
	})
}

// FailedUpgrades names the apps among some components that have not been ready since their upgrades, and are not
// starting either.
func (s State) FailedUpgrades(components health.Components) (apps []string) {
	points, _ := s.RollbackPoints() // the next serve says what is wrong with the record
	for _, c := range components {
		point, found := points[c.Name]
		if found && !point.WasReady && slices.Contains([]health.State{health.Failed, health.Unavailable}, c.State) {
			apps = append(apps, c.Name)
		}
	}
	return apps
}

// noteReadyUpgrades records which of the upgraded apps are ready.
func (s State) noteReadyUpgrades(ctx context.Context, components health.Components) error {
	if points, _ := s.RollbackPoints(); len(points) == 0 { // a damaged record must not keep a server from starting
		return nil
	}
	return s.updateRollbackRecord(ctx, func(r *rollbackRecord) {
		for app, point := range r.Points {
			point.WasReady = point.WasReady || isReady(components, app)
			r.Points[app] = point
		}
	})
}

// rollbackImages lists the ids of the images that a rollback would run.
func (s State) rollbackImages() (ids []string, err error) {
	points, err := s.RollbackPoints()
	for _, point := range points {
		for _, image := range point.Images {
			ids = append(ids, image.ID)
		}
	}
	return ids, err
}

// ReviseConfig stores a config that differs from another in one file.
func (s State) ReviseConfig(config Config, name string, content []byte) (Config, error) {
	files, folder := map[string][]byte{}, os.DirFS(config.Dir())
	err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = fs.ReadFile(folder, path)
		}
		return err
	})
	if err != nil {
		return Config{}, err
	}
	values, err := config.Secrets()
	if err != nil {
		return Config{}, err
	}
	files[name] = content
	return s.StoreConfig(files, values)
}
