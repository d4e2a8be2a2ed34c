package compose

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A project is a compose file with all that it includes and extends.
type project struct {
	// start is the first line of the compose file.
	start Place
	// title is its own name for itself, if it has one.
	title     string
	variables scope
	services  []*definition
	// resources holds the top-level volumes, networks, configs and secrets, by section and name.
	resources map[[2]string]layer

	included []string
	bases    map[string][]*node
	// userValues has a line for each value in an env file.
	userValues strings.Builder
	rescanned  int
}

// A layer is what one file says of a service or a resource.
type layer struct {
	*node
	origin
}

// An origin is what gives a file's paths and variables their meaning.
type origin struct {
	dir       string
	variables scope
}

// A definition is all that is said of a service. Each layer overrides those before it.
type definition struct {
	name   string
	at     Place
	layers []layer
}

// last returns the value of a key that the last word decides.
func (d *definition) last(keys ...string) *node {
	for _, l := range slices.Backward(d.layers) {
		if n := l.get(keys...); !n.isNull() {
			return n
		}
	}
	return nil
}

// placeOf returns the place of a key, or else that of the service.
func (d *definition) placeOf(keys ...string) Place {
	if n := d.last(keys...); n != nil {
		return n.at
	}
	return d.at
}

func (d *definition) add(upper layer) {
	for i, lower := range d.layers {
		d.layers[i].node = lower.without(upper.node)
	}
	d.layers = append(d.layers, upper)
}

var usualNames = []string{"compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"}

func (im *importer) load() error {
	paths, err := im.namedFiles()
	if err != nil {
		return err
	}
	dir := filepath.Dir(paths[0])
	if im.files, err = newSandbox(dir, im.Readable); err != nil {
		return err
	}
	im.start = Place{im.files.name(paths[0]), 1}
	im.resources, im.bases = map[[2]string]layer{}, map[string][]*node{}
	if im.variables, err = im.ownVariables(); err != nil {
		return err
	}
	for _, path := range paths {
		text, err := im.files.readNamed(path)
		if err != nil {
			return err
		}
		if err := im.loadFile([]string{path}, text, origin{dir, im.variables}); err != nil {
			return err
		}
	}
	extension := filepath.Ext(paths[0])
	override := strings.TrimSuffix(paths[0], extension) + ".override" + extension
	if _, err := im.files.stat(override); err == nil && !slices.Contains(paths, override) {
		im.remark(im.start, "%s was not read; to merge it, name it after the compose file", filepath.Base(override))
	}
	return nil
}

// namedFiles returns the absolute paths of the user's files.
func (im *importer) namedFiles() (paths []string, err error) {
	for _, name := range im.Files {
		path, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("%s %w", name, plainError(err))
		}
		if info.IsDir() {
			i := slices.IndexFunc(usualNames, func(usual string) bool {
				_, err := os.Stat(filepath.Join(path, usual))
				return err == nil
			})
			if i < 0 {
				return nil, fmt.Errorf("%s is a folder with no compose.yaml or docker-compose.yml in it", name)
			}
			path = filepath.Join(path, usualNames[i])
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// ownVariables reads the env files that the user has named, or else the .env beside the compose file.
func (im *importer) ownVariables() (scope, error) {
	if len(im.EnvFiles) == 0 {
		return im.dotEnv(im.files.dir, nil, im.start)
	}
	variables := scope{}
	for _, name := range im.EnvFiles {
		path, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		text, err := im.files.readNamed(path)
		if err != nil {
			return nil, err
		}
		if err := im.addEnvFile(variables, path, text, nil); err != nil {
			return nil, err
		}
	}
	return variables, nil
}

// dotEnv returns the variables of a folder's .env, if it has one, below those of outer.
func (im *importer) dotEnv(dir string, outer scope, at Place) (scope, error) {
	variables := scope{}
	maps.Copy(variables, outer)
	path, text, err := im.files.readFrom(dir, ".env")
	switch {
	case err == nil:
		err = im.addEnvFile(variables, path, text, outer)
	case errors.Is(err, errMissing):
		err = nil
	case !isFatal(err):
		im.remark(at, "%s %v", im.files.name(path), err)
		err = nil
	}
	return variables, err
}

// loadFile adds a file to the project. chain holds its path, after those of the files that include it.
func (im *importer) loadFile(chain []string, text string, from origin) error {
	documents, err := im.readDocuments(chain[len(chain)-1], text, from)
	if err != nil {
		return err
	}
	for _, document := range documents {
		if err := im.loadDocument(chain, document, from); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) readDocuments(path, text string, from origin) ([]*node, error) {
	documents, err := im.files.parse(im.files.name(path), text)
	for _, document := range documents {
		protectInlineFiles(document)
		im.nameProject(document, from.variables)
		for _, section := range document.children {
			if err == nil && !isExtension(section.key) {
				err = im.interpolate(section, from.variables)
			}
		}
	}
	return documents, err
}

// protectInlineFiles keeps the content of a mount as it is written. That key is Coolify's, which substitutes nothing.
func protectInlineFiles(document *node) {
	for _, service := range document.get("services").entries() {
		for _, mount := range service.get("volumes").items() {
			if content := mount.get("content"); content != nil {
				content.text = strings.ReplaceAll(content.text, "$", "$$")
			}
		}
	}
}

func isExtension(key string) bool { return strings.HasPrefix(key, "x-") }

func (im *importer) loadDocument(chain []string, document *node, from origin) error {
	for _, entry := range document.get("include").items() {
		if err := im.include(chain, entry, from); err != nil {
			return err
		}
	}
	for _, section := range document.children {
		switch section.key {
		case "services":
			if err := im.addServices(section, from); err != nil {
				return err
			}
		case "volumes", "networks", "configs", "secrets":
			for _, resource := range section.entries() {
				im.resources[[2]string{section.key, resource.key}] = layer{resource, from}
			}
		case "name":
			if len(chain) == 1 {
				im.title = section.value()
			}
		case "include", "version":
		default:
			if !isExtension(section.key) {
				im.remark(section.at, "the top-level key %s is not carried", shortened(section.key))
			}
		}
	}
	return nil
}

var remotePath = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*://|[\w.-]+@[\w.-]+:|github\.com/)`)

var errRemote = errors.New("is remote, and croft fetches nothing; put a copy beside the compose file")

func (im *importer) readCompose(dir, name string) (path, text string, err error) {
	if remotePath.MatchString(name) {
		return "", "", errRemote
	}
	return im.files.readFrom(dir, name)
}

func (im *importer) include(chain []string, entry *node, outer origin) error {
	names := entry
	if entry.kind == yaml.MappingNode {
		names = entry.get("path")
	}
	if len(names.items()) == 0 {
		return entry.at.errorf("an include needs a path")
	}
	var from origin
	for _, name := range names.items() {
		path, text, err := im.readCompose(outer.dir, name.text)
		switch {
		case isFatal(err):
			return err
		case err != nil:
			im.remark(name.at, "%s is not included: it %v", im.quoted(name.text), err)
			return nil
		case slices.Contains(chain, path):
			return name.at.errorf("%s includes itself", im.files.name(path))
		case slices.Contains(im.included, path):
			continue
		}
		im.included = append(im.included, path)
		if from.dir == "" {
			if from, err = im.originOf(entry, filepath.Dir(path), outer); err != nil {
				return err
			}
		}
		if err := im.loadFile(append(slices.Clip(chain), path), text, from); err != nil {
			return err
		}
	}
	return nil
}

// originOf returns the folder and the variables of an included file that is in dir.
func (im *importer) originOf(entry *node, dir string, outer origin) (_ origin, err error) {
	if named := entry.get("project_directory"); !named.isNull() {
		if dir, err = locate(outer.dir, named.text); err != nil {
			return origin{}, named.at.errorf("project_directory %v", err)
		}
	}
	if entry.get("env_file").isNull() {
		variables, err := im.dotEnv(dir, outer.variables, entry.at)
		return origin{dir, variables}, err
	}
	variables := maps.Clone(outer.variables)
	for _, name := range entry.get("env_file").items() {
		path, text, err := im.files.readFrom(outer.dir, name.text)
		if err == nil {
			err = im.addEnvFile(variables, path, text, outer.variables)
		}
		if isFatal(err) {
			return origin{}, err
		} else if err != nil {
			im.remark(name.at, "the env file %s %v", im.quoted(name.text), err)
		}
	}
	return origin{dir, variables}, nil
}

func (im *importer) addServices(services *node, from origin) error {
	if !services.isNull() && services.kind != yaml.MappingNode {
		return services.at.errorf("services: expected each service under its name")
	}
	for _, service := range services.entries() {
		layers, err := im.extended(layer{service, from}, services, 0)
		if err != nil {
			return err
		}
		d := im.definitionOf(service.key)
		if d == nil {
			d = &definition{name: service.key, at: service.at}
			im.services = append(im.services, d)
		}
		if len(im.services) > maxServices || len(d.layers) > maxServices {
			return service.at.errorf("the compose file has more services than the limit of %d", maxServices)
		}
		if service.tag == "!reset" || service.tag == "!override" {
			d.layers = nil
		}
		for _, l := range layers {
			if err := l.walk(func(n *node) error { return im.files.spend(n.at, 1, len(n.text)) }); err != nil {
				return err
			}
			d.add(l)
		}
	}
	return nil
}

func (im *importer) definitionOf(name string) *definition {
	if i := slices.IndexFunc(im.services, func(d *definition) bool { return d.name == name }); i >= 0 {
		return im.services[i]
	}
	return nil
}

const maxExtends = 16

// extended returns a service's layer, after those of what it extends. siblings holds the services of its file.
func (im *importer) extended(service layer, siblings *node, depth int) ([]layer, error) {
	extends := service.get("extends")
	switch {
	case service.tag == "!reset":
		return nil, nil
	case service.kind != yaml.MappingNode:
		return nil, service.at.errorf("%s: expected the keys of a service, such as image", shortened(service.key))
	case extends.isNull():
		return []layer{service}, nil
	case depth == maxExtends:
		return nil, extends.at.errorf("extends goes in a circle, or deeper than the limit of %d", maxExtends)
	}
	name, from := extends.value()+extends.get("service").value(), service.origin
	file := extends.get("file")
	if !file.isNull() {
		var err error
		if siblings, from, err = im.baseFile(file, from); err != nil {
			return nil, err
		}
	}
	base := siblings.get(name)
	if included := im.definitionOf(name); base == nil && included != nil && file.isNull() {
		return append(slices.Clone(included.layers), service), nil
	}
	if base == nil {
		return nil, extends.at.errorf("extends: there is no service named %q", shortened(im.marks.spelled(name)))
	}
	layers, err := im.extended(layer{base, from}, siblings, depth+1)
	return append(layers, service), err
}

// baseFile returns the services of a file that is extended.
func (im *importer) baseFile(name *node, outer origin) (*node, origin, error) {
	path, _ := locate(outer.dir, name.text) // reading it reports the same
	from := origin{filepath.Dir(path), outer.variables}
	// A file that another include extends has other variables there.
	key := outer.dir + "\x00" + path
	if im.bases[key] == nil {
		_, text, err := im.readCompose(outer.dir, name.text)
		if err != nil && !isFatal(err) {
			err = name.at.errorf("extends: %s %v", im.marks.spelled(im.quoted(name.text)), err)
		}
		if err == nil {
			im.bases[key], err = im.readDocuments(path, text, from)
		}
		if err != nil || im.bases[key] == nil {
			return nil, from, err
		}
	}
	return im.bases[key][0].get("services"), from, nil
}
