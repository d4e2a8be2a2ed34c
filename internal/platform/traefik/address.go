package traefik

import (
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// mainPort returns the port on which an ingress serves its routes.
func mainPort(s *spec.Spec, exposure plan.Exposure) plan.Port {
	port := plan.Port{Name: websecure, Number: 443, Network: plan.Mesh}
	switch shared := s.SharesAddress(); {
	case exposure == plan.Internal && shared:
		port.Number, port.Network = 8083, plan.Loopback
	case exposure == plan.Internal:
	case shared || s.Nodes[s.IngressNode()].Public != "":
		port.Network = plan.Public
	default:
		port.Number = 8443
	}
	return port
}
