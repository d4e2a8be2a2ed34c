package spec

import "net/netip"

// Ingress holds what both ingresses share.
type Ingress struct {
	HTTP           bool      `yaml:"http" doc:"true opens port 80, for the redirect to HTTPS and for HTTP-01."`
	Private        []string  `yaml:"private" form:"subnet" filled:"true" single:"true" doc:"Where both ingresses share one address, the clients that may reach the internal hosts. With no public address, giving it puts both on 443 of the mesh address."`
	TrustedProxies []string  `yaml:"trustedProxies" form:"subnet" filled:"true" single:"true" doc:"A tunnel or a CDN in front of the edge, whose word is taken for a client's address."`
	RateLimit      RateLimit `yaml:"rateLimit" doc:"The limit on requests from one address to one route."`
}

// RateLimit bounds the requests from one address to one route.
type RateLimit struct {
	Average int `yaml:"average" min:"1" default:"200" doc:"Requests a second, sustained."`
	Burst   int `yaml:"burst" min:"1" default:"1000" doc:"Requests at once."`
}

// normalizeSubnet spells an address alone as the network that holds only it.
func normalizeSubnet(text string) (string, error) {
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()).String(), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return "", errMisfit
	}
	// Traefik takes an IPv4 network in IPv6's notation for the IPv4 one, so the checks have to as well.
	if mappedBits := prefix.Bits() - 96; prefix.Addr().Is4In6() && mappedBits >= 0 {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), mappedBits)
	}
	return prefix.Masked().String(), nil
}
