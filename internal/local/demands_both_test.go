package local

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/croft/croft/internal/plan"
)

func TestFormerDemandsAreKeptUnlessTheNewOnesHaveTheirPorts(t *testing.T) {
	port := func(app string, number int) PublishedPort {
		return PublishedPort{App: app, Socket: plan.Socket{Number: number}}
	}
	former := Demands{
		Paths:       []HostPath{{Path: "/home/a"}, {Path: "/srv/b", Written: true}},
		Ports:       []PublishedPort{port("dns", 53), port("forum", 7000)},
		HostNetwork: []HostNetworkApp{{Name: "house", Listens: []plan.Socket{{Number: 8123}, {Number: 8124}}}},
	}
	renamed := HostNetworkApp{Name: "home", Listens: []plan.Socket{{Number: 8123}, {Number: 7000}}}
	next := Demands{Paths: []HostPath{{Path: "/srv/b"}}, HostNetwork: []HostNetworkApp{renamed}}
	want := Demands{
		Paths:       former.Paths,
		Ports:       []PublishedPort{port("dns", 53)},
		HostNetwork: []HostNetworkApp{renamed, {Name: "house", Listens: []plan.Socket{{Number: 8124}}}},
	}
	options := cmp.Options{cmpopts.EquateEmpty(), cmpopts.IgnoreFields(HostNetworkApp{}, "Subnet")}
	if diff := cmp.Diff(want, next.Keeping(former), options); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(former, former.Keeping(former), options); diff != "" {
		t.Errorf("the same demands would change the machine:\n%s", diff)
	}
}
