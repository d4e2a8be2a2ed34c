package platform

import (
	"cmp"
	"maps"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Production returns the platform as s describes it.
func Production(s *spec.Spec) plan.Platform {
	return plan.Platform{Site: site(s), Definitions: Definitions(s)}
}

// Rehearsal returns the platform as croft up runs it: the [LocalForm] of s, which s may be already.
func Rehearsal(s *spec.Spec) plan.Platform {
	platform := Production(LocalForm(s))
	platform.Site.Rehearsal = true
	platform.Site.Nodes, platform.Site.Ingress = nil, plan.Ingress{}
	return platform
}

func site(s *spec.Spec) plan.Site {
	site := plan.Site{
		Domain:    s.Domain,
		Internal:  s.Internal,
		Timezone:  s.Timezone,
		Mesh:      plan.MeshNetwork(s.Mesh),
		PrivateCA: s.UsesPrivateCA(),
		Git:       (*plan.Git)(s.Git),
		Retention: plan.Retention(spec.DefaultKeep),
		Receivers: s.Monitoring.Alerts.Receivers(),
	}
	site.Ingress = plan.Ingress{
		SharedAddress:  s.SharesAddress(),
		Private:        s.Ingress.PrivateNetworks(),
		TrustedProxies: s.Ingress.ProxyNetworks(),
	}
	site.Authority = plan.CertificateAuthority{ID: plan.PrivateCAID, Issuer: plan.FirstIssuer}
	if c := s.Certificates; c != nil {
		site.Authority.Roots = c.RootList()
		if !site.PrivateCA {
			site.Authority.ID = plan.ACMEID(c.Server)
		}
		if s.UsesHTTP01() {
			site.Authority.HTTPIssuer = "http-" + plan.ACMEID(c.Server)
		}
	}
	if s.Backup != nil {
		site.Backup = new(s.Backup.ResticRepository())
		site.Retention = plan.Retention(s.Backup.Keep)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Nodes)) {
		node := s.Nodes[name]
		site.Nodes = append(site.Nodes, plan.Node{
			Name: name,
			Mesh: cmp.Or(node.Mesh, node.EdgeAddress()), NoMesh: node.Mesh == "",
			Public: node.Public, Bind: node.Bind,
			Server: node.Server, Ingress: name == s.IngressNode(),
		})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Remotes)) {
		remote := s.Remotes[name]
		site.Remotes = append(site.Remotes, plan.Remote{
			Name: name, Type: remote.Type, LocationSettings: remote.LocationSettings(),
			Password: remote.Password, Salt: remote.Salt,
		})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Folders)) {
		folder := s.Folders[name]
		site.Folders = append(site.Folders, plan.SharedFolder{
			Name: name, Host: folder.Host, NFS: folder.NFS, Node: folder.Node,
			Backup: !folder.Backup.Off, Exclude: folder.Backup.Exclude,
		})
	}
	for _, host := range slices.Sorted(maps.Keys(s.Registries)) {
		login := s.Registries[host]
		site.Registries = append(site.Registries, plan.Registry{Host: host, User: login.User, Password: login.Password})
	}
	return site
}
