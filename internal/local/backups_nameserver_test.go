package local

import (
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
)

func TestTheMachinesOnlyNameServerIsNotStoppedForARepositoryWithAName(t *testing.T) {
	const own, remote = "192.168.1.10", "s3:https://s3.example.com/home"
	site := plan.Site{Served: true, Nodes: []plan.Node{{Name: "mini", Mesh: own, Ingress: true}}}
	dns := &plan.Component{Name: "dns", Ports: []plan.Port{{Name: "dns", Number: 5353, Protocol: plan.UDP}}}
	dns.Ports[0].Publish.Exposure, dns.Ports[0].Publish.Number = plan.Internal, 53
	for _, c := range []struct {
		servers, location string
		only              []string
		isRefused         bool
	}{
		{own, remote, nil, true},
		{own, "b2:home:/", nil, true},
		{own, "sftp:me@old.lan:/backups", nil, true},
		{own, remote, []string{"cache"}, false},
		{own + " 192.168.1.1", remote, nil, false},
		{"", remote, nil, false},
		{own, "/mnt/usb/backups", nil, false},
		{own, "sftp:me@nas.lan:/backups", nil, false},
		{own, "rest:https://me:word@192.168.1.20:8000/", nil, false},
		{own, "sftp://me@[fd00::1]:22//backups", nil, false},
	} {
		r := resolver{strings.Fields(c.servers), "192.168.1.20 nas.lan # old.lan\n"}
		err := r.checkMayStop(site, c.location, plan.Hold{Component: dns, Only: c.only})
		if (err != nil) != c.isRefused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
