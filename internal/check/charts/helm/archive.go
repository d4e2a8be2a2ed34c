package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

const (
	// largestArchive is source-controller's limit, and largestChart is helm's for what an archive holds.
	largestArchive = 10 << 20
	largestChart   = 100 << 20
	mostFiles      = 20_000
	// deepestChart bounds subcharts within subcharts.
	deepestChart = 10
)

var errTooLarge = fmt.Errorf("the chart holds more than %d MiB or %d files", largestChart>>20, mostFiles)

// ownFile matches a path, and captures it as the innermost chart or subchart that holds it sees it.
var ownFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^(?:charts/[^/]+/)*(.*)$`) })

// files are a chart's, by their paths from its folder. Every subchart is a folder, and none is an archive.
type files map[string][]byte

// metadata is what is needed of a Chart.yaml, or of a file that lists dependencies.
type metadata struct {
	Name         string       `yaml:"name"`
	Version      string       `yaml:"version"`
	Dependencies []dependency `yaml:"dependencies"`
}

func (f files) metadata(name string) (metadata, error) {
	var m metadata
	text, found := f[name]
	if !found {
		return m, fmt.Errorf("the chart has no %s", name)
	}
	if err := yaml.Unmarshal(text, &m); err != nil {
		return m, fmt.Errorf("read the chart's %s: %w", name, err)
	}
	return m, nil
}

// A collector gathers a chart's files within the limits.
type collector struct {
	files       files
	size, count int64
}

func unpack(archive []byte) (files, error) {
	c := collector{files: files{}}
	return c.files, c.addArchive("", bytes.NewReader(archive))
}

// add reads a file. If it is a subchart's archive, its files are added instead.
func (c *collector) add(name string, content io.Reader) error {
	if strings.Contains(name, `\`) {
		return nil // helm would read it as another path
	}
	folder, base := path.Split(ownFile().FindStringSubmatch(name)[1])
	if folder == "charts/" && path.Ext(base) == ".tgz" {
		return c.addArchive(name+".d/", content)
	}
	data, err := io.ReadAll(io.LimitReader(content, largestChart-c.size+1))
	if err != nil {
		return fmt.Errorf("read the chart's %s: %w", name, err)
	}
	c.size += int64(len(data))
	c.count++
	if c.size > largestChart || c.count > mostFiles {
		return errTooLarge
	}
	c.files[name] = bytes.TrimPrefix(data, []byte("\ufeff"))
	return nil
}

// addArchive adds an archive's plain files to a folder, which is empty or ends in a slash.
func (c *collector) addArchive(folder string, archive io.Reader) error {
	if strings.Count(folder, "/") > 2*deepestChart {
		return errors.New("the chart's subcharts are nested too deeply")
	}
	plain, err := gzip.NewReader(archive)
	if err != nil {
		return fmt.Errorf("the chart is not an archive: %w", err)
	}
	for entries := tar.NewReader(io.LimitReader(plain, 2*largestChart)); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read the chart's archive: %w", err)
		}
		_, name, isInFolder := strings.Cut(strings.ReplaceAll(header.Name, `\`, "/"), "/")
		if header.Typeflag != tar.TypeReg || !isInFolder {
			continue
		}
		if name = path.Clean(name); !fs.ValidPath(name) {
			return fmt.Errorf("the chart's archive has %q, which is outside its folder", header.Name)
		}
		if err := c.add(folder+name, entries); err != nil {
			return err
		}
	}
}

// pack returns the same archive for the same files.
func (f files) pack() ([]byte, error) {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	entries := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		err := entries.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(f[name]))})
		if err == nil {
			_, err = entries.Write(f[name])
		}
		if err != nil {
			return nil, fmt.Errorf("pack the chart's %s: %w", name, err)
		}
	}
	err := errors.Join(entries.Close(), compressed.Close())
	return archive.Bytes(), err
}

func (f files) hash() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		words = append(words, name, checksum(f[name]))
	}
	return hashOf(words...)
}

// dropUnsafeSchemas removes each values schema that is not whole in itself, and reports whether there was one. helm
// follows a reference to any address or file, and has no setting against that. Leaving out only the reference could
// make a schema stricter, within a oneOf or a not.
func (f files) dropUnsafeSchemas() (dropped bool) {
	for name, text := range f {
		isSchema := ownFile().FindStringSubmatch(name)[1] == "values.schema.json"
		if isSchema && !compilesAlone(text) {
			delete(f, name)
			dropped = true
		}
	}
	return dropped
}

// compilesAlone uses helm's own library as helm does, but gives it no way to load anything.
func compilesAlone(schema []byte) bool {
	const address = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return false
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(address, document); err != nil {
		return false
	}
	_, err = compiler.Compile(address)
	return err == nil
}
