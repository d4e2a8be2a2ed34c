package checkout

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// app returns a data location with volumes given as name=path.
func app(name, node string, volumes ...string) DataLocation {
	h := DataLocation{Component: name, Node: node, Source: "example.org/wiki", Volumes: map[string]string{}}
	for _, volume := range volumes {
		name, mount, _ := strings.Cut(volume, "=")
		h.Volumes[name] = mount
	}
	return h
}

func withDatabase(h DataLocation) DataLocation {
	h.Database = h.Component
	return h
}

func withSource(h DataLocation, source string) DataLocation {
	h.Source = source
	return h
}

func TestStrandings(t *testing.T) {
	wiki := app("wiki", "core", "data=/d")
	const moved = "wiki: moves to node edge, but its data stays in volume data on node core"
	for name, test := range map[string]struct {
		renders [][]DataLocation // all but the last must pass
		want    []string
	}{
		"move":                   {[][]DataLocation{{wiki}, {app("wiki", "edge", "data=/d")}}, []string{moved}},
		"move after removal":     {[][]DataLocation{{wiki}, {}, {}, {app("wiki", "edge", "data=/d")}}, []string{moved}},
		"move and rename volume": {[][]DataLocation{{wiki}, {app("wiki", "edge", "files=/d")}}, []string{moved}},
		"move while the volume is off": {
			[][]DataLocation{{wiki}, {app("wiki", "core")}, {app("wiki", "edge")}, {app("wiki", "edge", "data=/d")}},
			[]string{moved},
		},
		"move with a removed volume": {
			[][]DataLocation{{app("wiki", "core", "data=/d", "old=/o")}, {wiki}, {app("wiki", "edge", "data=/d")}},
			[]string{"wiki: moves to node edge, but its data stays in volumes data, old on node core"},
		},
		"rename": {
			[][]DataLocation{{withDatabase(wiki)}, {app("docs", "core", "data=/d")}},
			[]string{"docs: looks like wiki under a new name, " +
				"but its data stays in volume data on node core and database wiki in PostgreSQL"},
		},
		"rename with a database": {
			[][]DataLocation{{withDatabase(app("wiki", "core"))}, {app("docs", "core")}},
			[]string{"docs: looks like wiki under a new name, but its data stays in database wiki in PostgreSQL"},
		},
		"rename volume": {
			[][]DataLocation{{wiki}, {app("wiki", "core", "files=/d")}},
			[]string{"wiki: mounts a new volume files at /d, but its data stays in volume data on node core"},
		},
		"remove and add again": {[][]DataLocation{{withDatabase(wiki)}, {}, {withDatabase(wiki)}}, nil},
		"move with only a database": {
			[][]DataLocation{{withDatabase(app("wiki", "core"))}, {withDatabase(app("wiki", "edge"))}}, nil,
		},
		"rename without data": {[][]DataLocation{{app("wiki", "core")}, {app("docs", "core")}}, nil},
		"replace by another app": {
			[][]DataLocation{{wiki}, {withSource(app("docs", "core", "data=/d"), "example.org/docs")}}, nil,
		},
		"replace a built-in": {
			[][]DataLocation{{withSource(wiki, "")}, {withSource(app("docs", "core"), "")}}, nil,
		},
		"remove one of two alike":   {[][]DataLocation{{wiki, app("docs", "core")}, {app("docs", "core")}}, nil},
		"add a second alike":        {[][]DataLocation{{wiki}, {wiki, app("docs", "core")}}, nil},
		"add one alike later":       {[][]DataLocation{{wiki}, {}, {app("docs", "core")}}, nil},
		"remount a volume":          {[][]DataLocation{{wiki}, {app("wiki", "core", "data=/e", "cache=/d")}}, nil},
		"replace by another volume": {[][]DataLocation{{wiki}, {app("wiki", "core", "cache=/c")}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			dir, last := t.TempDir(), len(test.renders)-1
			for _, locations := range test.renders[:last] {
				render(t, dir, Options{}, nil, locations...)
			}
			c := compared(t, dir, nil, test.renders[last]...)
			var got, leave []string
			for _, s := range c.Stranded() {
				what, _, _ := strings.Cut(s.String(), ". Follow")
				got, leave = append(got, what), append(leave, s.Component)
				wantRefusal(t, c, force, what, "docs/moving-data.md", "--leave-data "+s.Component)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			render(t, dir, Options{LeaveData: leave}, nil, test.renders[last]...)
		})
	}
}

func TestLeaveData(t *testing.T) {
	blog := func(node string) DataLocation { return withSource(app("blog", node, "data=/d"), "example.org/blog") }
	dir := rendered(t, nil, app("wiki", "core", "data=/d"), blog("core"))
	docs := app("docs", "core", "data=/d")
	c := compared(t, dir, nil, docs, blog("edge"))
	wantRefusal(t, c, Options{}, "--leave-data docs", "--leave-data blog")
	wantRefusal(t, c, Options{LeaveData: []string{"docs"}}, "--leave-data blog")
	wantRefusal(t, c, Options{LeaveData: []string{"docs", "blog", "wikki"}},
		`strands no data of "wikki" (did you mean "wiki"?)`)
	render(t, dir, Options{LeaveData: []string{"wiki", "blog"}}, nil, docs, blog("edge"))

	wantRefusal(t, compared(t, dir, nil, docs, blog("edge")), Options{LeaveData: []string{"blog"}}, "strands no data")
	wantRefusal(t, compared(t, dir, nil, docs, blog("core")), Options{}, "blog: moves to node core")
	back := compared(t, dir, nil, docs, blog("edge"), app("wiki", "edge", "data=/d"))
	wantRefusal(t, back, Options{}, "wiki: moves to node edge")
}
