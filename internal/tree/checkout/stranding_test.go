package checkout

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/holdings"
)

// app returns a data location with volumes given as name=path.
func app(name, node string, volumes ...string) DataLocation {
	h := DataLocation{Component: name, Node: node, Volumes: map[string]string{}, App: true}
	for _, volume := range volumes {
		name, mount, _ := strings.Cut(volume, "=")
		h.Volumes[name] = mount
	}
	return h
}

func withDatabase(h DataLocation) DataLocation {
	h.Database = strings.ReplaceAll(h.Component, "-", "")
	return h
}

func TestStrandings(t *testing.T) {
	wiki := app("wiki", "core", "data=/d")
	const moved = "wiki: moves to node edge, but its data stays in volume data on node core"
	const parted = "wiki: would run without a volume that it had, but its data stays in volume data on node core"
	off := DataLocation{Component: "wiki", Absent: true}
	onHost := func(name, folder string) DataLocation {
		return app("wiki", "core", holdings.Volume{Name: name, Kind: holdings.OnHost, Place: folder}.Key()+"=/d")
	}
	for name, test := range map[string]struct {
		renders [][]DataLocation // what all but the last strand is accepted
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
			[][]DataLocation{{withDatabase(wiki)}, {app("docs", "core")}},
			[]string{"wiki: is removed in the same edit that adds docs, " +
				"but its data stays in volume data on node core and database wiki in PostgreSQL"},
		},
		"rename volume and path": {[][]DataLocation{{wiki}, {app("wiki", "core", "files=/f")}}, []string{parted}},
		"remove volume":          {[][]DataLocation{{wiki}, {app("wiki", "core")}}, []string{parted}},
		"come back with another volume": {
			[][]DataLocation{{wiki}, {}, {app("wiki", "core", "files=/d")}}, []string{parted},
		},
		"turn the database off": {
			[][]DataLocation{{withDatabase(wiki)}, {wiki}},
			[]string{"wiki: would run without the database that it had, " +
				"but its data stays in database wiki in PostgreSQL"},
		},
		"turn off, and add an app": {[][]DataLocation{{wiki}, {off, app("notes", "core")}}, nil},
		"another folder of the node": {
			[][]DataLocation{{onHost("data", "/a")}, {onHost("data", "/b")}},
			[]string{"wiki: would run without a volume that it had, " +
				"but its data stays in volume data (the node's folder /a) on node core"},
		},
		"rename a folder of the node":   {[][]DataLocation{{onHost("data", "/a")}, {onHost("files", "/a")}}, nil},
		"a folder in an older record":   {[][]DataLocation{{onHost("data", "")}, {onHost("data", "/a")}}, nil},
		"stay off":                      {[][]DataLocation{{wiki}, {off}, {off}}, nil},
		"turn on again":                 {[][]DataLocation{{wiki}, {off}, {wiki}}, nil},
		"remove and add again":          {[][]DataLocation{{withDatabase(wiki)}, {}, {withDatabase(wiki)}}, nil},
		"rename without data":           {[][]DataLocation{{app("wiki", "core")}, {app("docs", "core")}}, nil},
		"remove while a built-in comes": {[][]DataLocation{{wiki}, {{Component: "k8up"}}}, nil},
		"remove one of two":             {[][]DataLocation{{wiki, app("docs", "core")}, {app("docs", "core")}}, nil},
		"add a second":                  {[][]DataLocation{{wiki}, {wiki, app("docs", "core")}}, nil},
		"add another later":             {[][]DataLocation{{wiki}, {}, {app("docs", "core")}}, nil},
		"remount a volume":              {[][]DataLocation{{wiki}, {app("wiki", "core", "data=/e", "cache=/d")}}, nil},
		"move with only a database": {
			[][]DataLocation{{withDatabase(app("wiki", "core"))}, {withDatabase(app("wiki", "edge"))}}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, last := t.TempDir(), len(test.renders)-1
			for _, locations := range test.renders[:last] {
				var leave []string
				for _, s := range compared(t, dir, nil, locations...).Stranded() {
					leave = append(leave, s.Component)
				}
				render(t, dir, Options{LeaveData: leave}, nil, locations...)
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
	blog := func(node string) DataLocation { return app("blog", node, "data=/d") }
	dir := rendered(t, nil, app("wiki", "core", "data=/d"), blog("core"))
	docs := app("docs", "core", "data=/d")
	c := compared(t, dir, nil, docs, blog("edge"))
	wantRefusal(t, c, Options{}, "--leave-data wiki", "--leave-data blog")
	wantRefusal(t, c, Options{LeaveData: []string{"docs"}}, "--leave-data blog")
	wantRefusal(t, c, Options{LeaveData: []string{"docs", "blog", "wikki"}},
		`strands no data of "wikki" (did you mean "wiki"?)`)
	render(t, dir, Options{LeaveData: []string{"wiki", "blog"}}, nil, docs, blog("edge"))

	wantRefusal(t, compared(t, dir, nil, docs, blog("edge")), Options{LeaveData: []string{"blog"}}, "strands no data")
	wantRefusal(t, compared(t, dir, nil, docs, blog("core")), Options{}, "blog: moves to node core")
	back := compared(t, dir, nil, docs, blog("edge"), app("wiki", "edge", "data=/d"))
	wantRefusal(t, back, Options{}, "wiki: moves to node edge")
}

func TestAnotherNameDoesNotGetADatabase(t *testing.T) {
	first, second := withDatabase(app("open-webui", "core")), withDatabase(app("openwebui", "core"))
	const refusal = "openwebui: would be given the database openwebui, which holds the data of open-webui"
	dir := rendered(t, nil, first)
	leave := Options{LeaveData: []string{"openwebui", "open-webui"}}
	wantRefusal(t, compared(t, dir, nil, second), leave, refusal)
	render(t, dir, Options{}, nil)
	wantRefusal(t, compared(t, dir, nil, second), leave, refusal, "croft data delete open-webui")
	render(t, dir, Options{}, nil, first)
}

func TestADatabaseThatTwoNamesHaveSharedHasAnOwner(t *testing.T) {
	first, second := withDatabase(app("open-webui", "core")), withDatabase(app("openwebui", "core"))
	older := holdings.Record{Held: []DataLocation{second}, Removed: []DataLocation{first}}
	if stranded := older.Review(older.Held).Strandings; stranded != nil {
		t.Errorf("stranded: %v", stranded)
	}
	if ownerless := older.Ownerless(); ownerless != nil {
		t.Errorf("without an owner: %v", ownerless)
	}
}
