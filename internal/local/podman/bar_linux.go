package podman

import (
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// bar has the process's network refuse connections to a TCP port, if one is given.
func (h *handle) bar(port netip.AddrPort) error {
	if !port.IsValid() {
		return nil
	}
	rule := netlink.NewRule()
	rule.Type, rule.IPProto = unix.FR_ACT_PROHIBIT, unix.IPPROTO_TCP
	rule.Dst = withMask(port.Addr(), port.Addr().BitLen()).IPNet
	rule.Dport = netlink.NewRulePortRange(port.Port(), port.Port())
	if err := h.inNetwork(func() error { return netlink.RuleAdd(rule) }); err != nil {
		return fmt.Errorf("keep it from %s, which needs the kernel's policy routing: %w", port, err)
	}
	return nil
}
