package manual

import (
	"net/url"
	"os"
	"path"
	"slices"
	"testing"
)

func TestLinksResolve(t *testing.T) {
	pages := readPages(t)
	anchors := map[string][]string{}
	for _, p := range pages {
		anchors[p.path] = p.anchors
	}
	listed := map[string]bool{"README.md": true}
	for _, p := range pages {
		for _, link := range p.links {
			to, err := url.Parse(link.text)
			if err != nil {
				t.Errorf("%s: %v", link.place, err)
				continue
			}
			if to.IsAbs() {
				continue
			}
			file := p.path
			if to.Path != "" {
				file = path.Join(path.Dir(p.path), to.Path)
			}
			if _, err := os.Stat(path.Join(checkout, file)); err != nil {
				t.Errorf("%s: there is no %s", link.place, file)
			} else if to.Fragment != "" && !slices.Contains(anchors[file], to.Fragment) {
				t.Errorf("%s: %s has no heading #%s", link.place, file, to.Fragment)
			}
			listed[file] = listed[file] || p.path == contentsOf(file)
		}
	}
	for _, p := range pages {
		if !listed[p.path] {
			t.Errorf("%s has no link to %s", contentsOf(p.path), p.path)
		}
	}
}

// contentsOf returns the page that has to list another.
func contentsOf(page string) string {
	if path.Dir(page) == "docs/contributing" {
		return "CONTRIBUTING.md"
	}
	return "README.md"
}
