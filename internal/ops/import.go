package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/croft/croft/internal/compose"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/programs/imageversion"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
)

// ImportOptions says which compose file to import, and how. [compose.Options] describes the fields that it has too.
type ImportOptions struct {
	Files, Profiles, EnvFiles, Readable []string
	Name, Web                           string
	// Print changes nothing. The name may then be taken.
	Print bool
	// NoResolve asks no registry.
	NoResolve bool
}

// An ImportedApp is what a compose file has become.
type ImportedApp = compose.App

// An ImportResult says what [Project.Import] did.
type ImportResult struct {
	*ImportedApp
	// The rest is empty if the app was only printed. Added lists only the secrets that have no value yet.
	Added AddedApp
	// IsNewFile is set if there was no croft.yaml.
	IsNewFile bool
	// Stored names the secrets that were stored, and Stores where.
	Stored, Stores []string
	// KeyPath is where the operator's key was saved, if one was made.
	KeyPath string
}

// Import adds the app of a compose file to croft.yaml, which it starts if there is none. After an error, that file and
// the secrets are as they were.
func (p Project) Import(ctx context.Context, options ImportOptions) (ImportResult, error) {
	d, err := p.draftOrStarter()
	if err != nil {
		return ImportResult{}, err
	}
	if _, taken := d.Spec.Apps[options.Name]; taken && !options.Print {
		return ImportResult{}, d.addApp(options.Name, "") // it refuses the name before it reads the text
	}
	app, err := compose.Import(ctx, compose.Options{
		Files: p.findNamed(options.Files), EnvFiles: p.findNamed(options.EnvFiles), Readable: options.Readable,
		Name: options.Name, Web: options.Web, Profiles: options.Profiles,
		GivenAs:     options.Files[0],
		HasCluster:  p.hasFile(tree.Entry),
		Reserved:    reservedNames(d.Spec),
		SecretTaken: p.takenSecrets(d.Spec),
		Published:   publishedPorts(d.Spec),
		Resolve: func(images []string) []compose.Resolution {
			return p.resolveImages(ctx, d.Spec, images, options.NoResolve)
		},
	})
	if err = cmp.Or(err, ctx.Err()); err != nil || options.Print {
		return ImportResult{ImportedApp: app}, err
	}
	if err := d.addApp(app.Name, app.Text); err != nil {
		return ImportResult{}, err
	}

	result := ImportResult{ImportedApp: app, IsNewFile: d.isNew, Added: p.added(d.Spec, app.Name)}
	undo, err := p.storeImportedSecrets(&result)
	if err == nil {
		err = p.saveOrStart(d)
	}
	if err != nil {
		return ImportResult{}, errors.Join(err, undo())
	}
	return result, nil
}

// findNamed looks in the project's folder for the files that are not in the current one.
func (p Project) findNamed(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		if _, err := os.Stat(name); err != nil && !filepath.IsAbs(name) && p.hasFile(name) {
			names[i] = filepath.Join(p.Dir, name)
		}
	}
	return names
}

// reservedNames tells the names that the platform has for a component, a namespace or a host.
func reservedNames(s *spec.Spec) func(string) bool {
	reserved := platform.Names()
	for _, d := range platform.Definitions(s) {
		if d.App {
			continue
		}
		if reserved = append(reserved, d.Namespace); d.Route != nil {
			reserved = append(reserved, d.Route.Host)
		}
	}
	return func(name string) bool { return slices.Contains(reserved, name) || kube.ReservedName(name) }
}

func publishedPorts(s *spec.Spec) (numbers []int) {
	for _, app := range s.Apps {
		for member := range app.Members() {
			if member.Network != "" {
				numbers = append(numbers, member.Port)
			}
			for _, port := range member.Ports {
				if port.Expose != plan.Unexposed || member.Network != "" {
					numbers = append(numbers, port.PublishedNumber())
				}
			}
		}
	}
	return numbers
}

const (
	resolveTimeout = 30 * time.Second
	resolvesAtOnce = 16
)

func (p Project) resolveImages(ctx context.Context, s *spec.Spec, images []string, offline bool) []compose.Resolution {
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	resolutions := make([]compose.Resolution, len(images))
	var group errgroup.Group
	group.SetLimit(resolvesAtOnce)
	for i, image := range images {
		switch r := &resolutions[i]; {
		case !imageversion.Floats(image):
			r.Image = image
		case offline:
			r.Err = errors.New("no registry was asked")
		default:
			group.Go(func() error {
				if r.Image, r.Err = p.exactImage(ctx, s, image); r.Err != nil {
					*r = compose.Resolution{Err: fmt.Errorf("it could not be resolved (%w)", r.Err)}
				}
				return nil
			})
		}
	}
	_ = group.Wait() // each failure is in its resolution
	return resolutions
}
