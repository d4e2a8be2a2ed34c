package helm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

type dependency struct {
	Name       string `yaml:"name"`
	Version    string `yaml:"version"`
	Repository string `yaml:"repository"`
}

func (c *Client) fetchLocal(ctx context.Context, source Source) (*Chart, error) {
	folder := fromTop(source.Path)
	content := collector{files: files{}}
	if err := content.addFolder("", source.Files, folder); err != nil {
		return nil, err
	}
	missing, err := content.files.missingDependencies()
	if err != nil {
		return nil, err
	}
	stale, schemaLeftOut := false, false
	for i, d := range missing {
		subchart := fmt.Sprintf("charts/dependency-%d.d/", i)
		if relative, isLocal := strings.CutPrefix(d.Repository, "file://"); isLocal {
			err = content.addFolder(subchart, source.Files, fromTop(path.Join(folder, relative)))
		} else {
			var fetched *Chart
			if fetched, err = c.addDependency(ctx, &content, subchart, d); err == nil {
				stale, schemaLeftOut = stale || fetched.Stale, schemaLeftOut || fetched.SchemaLeftOut
			}
		}
		if err != nil {
			return nil, fmt.Errorf("get the chart's dependency %s: %w", d.Name, err)
		}
	}
	r, err := c.storeOnce(content.files.hash(), func() (files, error) { return content.files, nil })
	if err != nil {
		return nil, err
	}
	chart := r.chart()
	chart.checkout, chart.Stale, chart.SchemaLeftOut = source.Files, stale, schemaLeftOut || r.SchemaLeftOut
	return chart, nil
}

func (c *Client) addDependency(ctx context.Context, to *collector, folder string, d dependency) (*Chart, error) {
	if !strings.Contains(d.Repository, "://") {
		return nil, errors.New("it is not in charts/, and its repository is not an address")
	}
	chart, err := c.fetchRemote(ctx, Source{URL: d.Repository, Chart: d.Name, Version: d.Version})
	if err != nil {
		return nil, err
	}
	content, err := c.open(chart)
	if err != nil {
		return nil, err
	}
	for name, data := range content {
		if err := to.add(folder+name, bytes.NewReader(data)); err != nil {
			return nil, err
		}
	}
	return chart, nil
}

// missingDependencies returns those that are not in charts/. As in Flux, a lock file takes precedence.
func (f files) missingDependencies() ([]dependency, error) {
	own, err := f.metadata("Chart.yaml")
	if err != nil {
		return nil, err
	}
	wanted := own.Dependencies
	for _, name := range []string{"requirements.yaml", "requirements.lock", "Chart.lock"} {
		if list, err := f.metadata(name); err == nil {
			wanted = list.Dependencies
		}
	}
	vendored := map[string]bool{}
	for name := range f {
		if isSubchart, _ := path.Match("charts/*/Chart.yaml", name); isSubchart {
			subchart, _ := f.metadata(name) // helm reports one that cannot be read
			vendored[subchart.Name] = true
		}
	}
	var missing []dependency
	for _, d := range wanted {
		if !vendored[d.Name] && !slices.Contains(missing, d) {
			missing = append(missing, d)
		}
	}
	return missing, nil
}

// fromTop cleans a path as Flux does, for which ".." at the top of a source stays there.
func fromTop(name string) string { return path.Join(".", path.Join("/", name)) }

// refuseLinks returns an error if a path is missing, or leads through a link, which Flux leaves out of a source.
func refuseLinks(checkout fs.FS, name string) error {
	for step := name; step != "."; step = path.Dir(step) {
		info, err := fs.Lstat(checkout, step)
		if err != nil {
			return fmt.Errorf("the source has no %s: %w", name, fs.ErrNotExist)
		}
		if !info.IsDir() && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is a link or a special file, which Flux leaves out", step)
		}
	}
	return nil
}

// addFolder adds the plain files of a chart in a checkout to a folder, which is empty or ends in a slash.
func (c *collector) addFolder(folder string, checkout fs.FS, top string) error {
	if err := refuseLinks(checkout, top); err != nil {
		return err
	}
	if path.Ext(top) == ".tgz" {
		archive, err := checkout.Open(top)
		if err != nil {
			return err
		}
		defer archive.Close()
		return c.addArchive(folder, archive)
	}
	patterns, _ := readPlain(checkout, path.Join(top, ".helmignore")) // most charts need none
	return fs.WalkDir(checkout, top, func(full string, entry fs.DirEntry, err error) error {
		if err != nil || full == top {
			return err
		}
		name := strings.TrimPrefix(full, top+"/")
		ignored := entry.Name() == ".git" || isIgnored(string(patterns), name, entry.IsDir())
		if ignored && entry.IsDir() {
			return fs.SkipDir
		}
		if ignored || !entry.Type().IsRegular() {
			return nil
		}
		file, err := checkout.Open(full)
		if err != nil {
			return err
		}
		defer file.Close()
		return c.add(folder+name, file)
	})
}

func readPlain(checkout fs.FS, name string) ([]byte, error) {
	if err := refuseLinks(checkout, name); err != nil {
		return nil, err
	}
	file, err := checkout.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAtMost(file, largestArchive, name)
}

// isIgnored applies a .helmignore as helm does, for which a pattern with "!" leaves out all that it does not match.
func isIgnored(patterns, name string, isFolder bool) bool {
	for line := range strings.Lines(patterns + "\ntemplates/.?*") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		pattern, negated := strings.CutPrefix(line, "!")
		pattern, foldersOnly := strings.CutSuffix(pattern, "/")
		subject := name
		if !strings.Contains(pattern, "/") {
			subject = path.Base(name)
		}
		matches, _ := path.Match(strings.TrimPrefix(pattern, "/"), subject) // a bad pattern matches nothing
		if applies := matches && (isFolder || !foldersOnly); applies != negated {
			return true
		}
	}
	return false
}
