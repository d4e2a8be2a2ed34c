package ops

import (
	"context"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/programs/imagelock"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
)

// LockFile is where [Project.Pin] records the images' digests.
const LockFile = imagelock.FileName

// PinOptions says which images to ask the registries about.
type PinOptions struct {
	// Update asks again for the images that are locked already.
	Update bool
}

// Pin locks each image's tag to its digest, and returns what that has changed.
func (p Project) Pin(ctx context.Context, options PinOptions) ([]imagelock.Change, error) {
	site, images, err := p.imagesToPin()
	if err != nil {
		return nil, err
	}
	lock, err := imagelock.Load(p.Dir)
	if err != nil {
		return nil, err
	}
	lock, changes, err := lock.Resolve(ctx, images, p.registryLogins(site, images), options.Update)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	return changes, lock.Save(p.Dir)
}

// imagesToPin lists the cluster's images. In a folder with no tree that is served, or can only be, it lists the apps'.
func (p Project) imagesToPin() (plan.Site, []string, error) {
	r, err := p.loadRepository(platform.CheckCluster)
	if mayBeServers := !p.hasFile(tree.Entry) && (err != nil || p.isServed()); mayBeServers {
		if s, serverErr := p.loadForServer(); serverErr == nil {
			return platform.Server(s).Site, appImages(s), nil
		}
	}
	if err != nil {
		return plan.Site{}, nil, err
	}
	images, err := r.tree.Images()
	return r.plan.Site, images, r.locate(err)
}

func appImages(s *spec.Spec) (images []string) {
	for _, app := range s.Apps {
		for member := range app.Members() {
			if member.Image != "" {
				images = append(images, member.Image)
			}
		}
	}
	return images
}

// registryLogins returns each image's login in registries, with the cluster's secrets or else with the local ones. A
// store that cannot be read counts as empty, since the user's own logins may do.
func (p Project) registryLogins(site plan.Site, images []string) map[string]imagelock.Login {
	if len(site.Registries) == 0 {
		return nil
	}
	var clusterValues, localValues secrets.Values
	if store, err := repo.OpenSecrets(p.Dir, p.Croft); err == nil {
		clusterValues, _ = store.Load()
	}
	if state, err := p.state(); err == nil {
		localValues, _ = state.Secrets().Load()
	}
	loginFrom := func(target TargetKind, values secrets.Values, image string) imagelock.Login {
		return imagelock.LoginFor(site, image, values, func(name string) string { return p.setCommand(name, target) })
	}
	logins := map[string]imagelock.Login{}
	for _, image := range images {
		login := loginFrom(Cluster, clusterValues, image)
		if local := loginFrom(Local, localValues, image); !login.IsSet() && local.IsSet() {
			login = local
		}
		logins[image] = login
	}
	return logins
}
