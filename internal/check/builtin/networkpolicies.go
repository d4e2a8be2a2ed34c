package builtin

import (
	"net/netip"
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
)

func (c *checker) networkPolicy(o fluxbuild.Value) {
	spec := o.Get("spec")
	c.selector(spec.Get("podSelector"))
	for _, port := range slices.Concat(spec.Select("ingress.*.ports.*"), spec.Select("egress.*.ports.*")) {
		first, last := port.Get("port"), port.Get("endPort")
		c.port(first)
		c.notBlank(first)
		if n, ok := numberOf(first); ok && n <= lastPort {
			c.between(last, n, lastPort)
		} else if isEmpty(first) || textOf(first) != "" {
			c.forbid(last, "unless port is a number")
		}
	}
	for _, peer := range slices.Concat(spec.Select("ingress.*.from.*"), spec.Select("egress.*.to.*")) {
		c.atLeastOne(peer, "podSelector namespaceSelector ipBlock")
		for _, field := range []string{"podSelector", "namespaceSelector"} {
			c.selector(peer.Get(field))
			c.atMostOne(peer, field+" ipBlock")
		}
		if block := peer.Get("ipBlock"); block.Exists() {
			c.ipBlock(block)
		}
	}
}

func (c *checker) ipBlock(block fluxbuild.Value) {
	c.needText(block.Get("cidr"), ipRange)
	c.texts(block.Get("except"), ipRange)
	whole, err := netip.ParsePrefix(block.Get("cidr").Text())
	if err != nil || whole.Addr().Is4In6() {
		return
	}
	for _, exception := range block.Get("except").Items() {
		part, err := netip.ParsePrefix(exception.Text())
		if err != nil || part.Addr().Is4In6() {
			continue
		}
		if !whole.Contains(part.Addr()) || part.Bits() <= whole.Bits() {
			c.wrong(exception, "must be a smaller range inside %s", whole)
		}
	}
}
