package programs

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/suggest"
)

//go:embed pins
var pinFiles embed.FS

// builtin holds the pins that are compiled into croft. A test proves that they load.
var builtin = sync.OnceValue(func() catalog {
	pins, err := loadCatalog(pinFiles)
	if err != nil {
		panic(err)
	}
	return pins
})

// Image returns the container image of a pinned program.
func Image(pin string) (string, error) {
	p, err := builtin().find(pin)
	return p.Image, err
}

// WithTag returns a pinned image with another tag, or as it is if tag is empty.
func WithTag(image, tag string) string {
	if tag == "" {
		return image
	}
	return imagename.Name{Repository: imagename.Split(image).Repository, Tag: tag}.String()
}

// Entrypoint returns the command that replaces the entry point of a pinned program's image, if it needs one.
func Entrypoint(pin string) []string {
	return builtin()[pin].Entrypoint
}

// A pin is a pin.yaml: a program's image, and exactly one source for running it on this machine, unless it is
// ImageOnly.
type pin struct {
	Image      string       `yaml:"image"`
	Entrypoint []string     `yaml:"entrypoint"`
	ImageOnly  bool         `yaml:"imageOnly"`
	Go         *goSource    `yaml:"go"`
	Conda      *condaSource `yaml:"conda"`
}

// A catalog holds pins by the name of their folder.
type catalog map[string]pin

func loadCatalog(files fs.FS) (catalog, error) {
	folders, err := fs.ReadDir(files, "pins")
	if err != nil {
		return nil, err
	}
	pins := catalog{}
	for _, folder := range folders {
		name := folder.Name()
		dir, err := fs.Sub(files, path.Join("pins", name))
		if err == nil {
			pins[name], err = loadPin(name, dir)
		}
		if err != nil {
			return nil, fmt.Errorf("load pin %s: %w", name, err)
		}
	}
	return pins, nil
}

func loadPin(name string, dir fs.FS) (pin, error) {
	text, err := fs.ReadFile(dir, "pin.yaml")
	if err != nil {
		return pin{}, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	var p pin
	switch err = decoder.Decode(&p); {
	case err != nil:
	case p.ImageOnly:
		if p.Image == "" || p.Go != nil || p.Conda != nil {
			err = errors.New("imageOnly needs an image, and neither go nor conda")
		}
	case (p.Go == nil) == (p.Conda == nil):
		err = errors.New("pin.yaml needs either go or conda")
	case p.Go != nil:
		err = p.Go.load(name, dir)
	default:
		err = p.Conda.load(dir)
	}
	return p, err
}

func (c catalog) find(name string) (pin, error) {
	p, ok := c[name]
	if !ok {
		return pin{}, fmt.Errorf("no pinned program named %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(c))))
	}
	return p, nil
}

// resolve returns the program's name, even with an error, and its source.
func (c catalog) resolve(program plan.Program) (string, source, error) {
	if program.Pin != "" {
		p, err := c.find(program.Pin)
		if p.ImageOnly {
			return program.Pin, nil, fmt.Errorf("%s is pinned only as an image, so only a cluster can run it",
				program.Pin)
		}
		if p.Go != nil {
			return program.Pin, p.Go, nil
		}
		return program.Pin, p.Conda, err
	}
	for name, p := range c {
		if p.Go != nil && p.Go.query() == program.Go {
			return name, p.Go, nil
		}
	}
	app, err := goApp(program.Go)
	return program.Go, app, err
}
