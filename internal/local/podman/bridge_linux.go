package podman

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/croft/croft/internal/local/relay"
)

// appSubnet is that of every app's network. Being link-local, it hides no network that the machine can reach.
var appSubnet = netip.MustParsePrefix("169.254.4.0/24")

const (
	lastHost = 254
	// linkName and linkIndex are those of a container's end of its cable. Linux is slow to notice that a cable is up
	// if both ends have the same index, and the other end has a low one.
	linkName  = "croft0"
	linkIndex = 100_000
)

// A bridge is the switch of one app's network. It lies in a network namespace of its own, which has no way out.
type bridge struct {
	namespace netns.NsHandle
	links     *netlink.Handle
	link      netlink.Link

	// addresses holds those of the containers by name, and those of the peers by [Peer.key].
	addresses map[string]netip.Addr
	// newestHost is the last byte of the address that was given out last.
	newestHost byte
	// containers holds the bridge's end of each container's cable, or nil until it has one.
	containers map[string]netlink.Link
	peers      []Peer
	relays     map[processPort]*relay.Relay
}

// A processPort is a port of a peer that is a process, for which the bridge answers.
type processPort struct {
	address netip.Addr
	Forward
}

// key differs for a process and a container of one name. Their hardware addresses do, and neighbours remember those.
func (p Peer) key() string {
	if len(p.Forwards) > 0 {
		return "process " + p.Name
	}
	return p.Name
}

func newBridge() (*bridge, error) {
	b := &bridge{
		namespace: netns.None(), addresses: map[string]netip.Addr{},
		containers: map[string]netlink.Link{}, relays: map[processPort]*relay.Relay{},
	}
	err := onSpareThread(func() (err error) {
		if b.namespace, err = netns.New(); err != nil {
			return fmt.Errorf("make a network namespace: %w", err)
		}
		if b.links, err = netlink.NewHandle(unix.NETLINK_ROUTE); err != nil {
			return err
		}
		attributes := netlink.NewLinkAttrs()
		attributes.Name, attributes.HardwareAddr = "bridge", hardwareAddress(appSubnet.Addr())
		attributes.Flags = net.FlagUp
		b.link = &netlink.Bridge{LinkAttrs: attributes}
		if err := b.links.LinkAdd(b.link); err != nil {
			return fmt.Errorf("add a bridge, which needs the kernel's module bridge: %w", err)
		}
		subnet := withMask(appSubnet.Addr(), appSubnet.Bits()).IPNet
		return b.links.RouteAdd(&netlink.Route{LinkIndex: b.link.Attrs().Index, Scope: netlink.SCOPE_LINK, Dst: subnet})
	})
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

// hardwareAddress stays the same when a container restarts, so that its neighbours need not learn it again.
func hardwareAddress(address netip.Addr) net.HardwareAddr {
	return append([]byte{2, 0}, address.AsSlice()...)
}

func withMask(address netip.Addr, bits int) *netlink.Addr {
	return &netlink.Addr{IPNet: &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(bits, address.BitLen())}}
}

// assign gives a key an address, unless it has one. It goes round the subnet, so that none is used again soon.
func (b *bridge) assign(key string) error {
	if b.addresses[key].IsValid() {
		return nil
	}
	taken, bytes := slices.Collect(maps.Values(b.addresses)), appSubnet.Addr().As4()
	for range lastHost {
		b.newestHost = b.newestHost%lastHost + 1
		bytes[3] = b.newestHost
		if address := netip.AddrFrom4(bytes); !slices.Contains(taken, address) {
			b.addresses[key] = address
			return nil
		}
	}
	return fmt.Errorf("an app can have at most %d containers at once", lastHost)
}

// release frees the addresses that belong to no container and no peer.
func (b *bridge) release() {
	for key, address := range b.addresses {
		_, isContainer := b.containers[key]
		if !isContainer && !slices.ContainsFunc(b.peers, func(p Peer) bool { return p.key() == key }) {
			_ = b.links.AddrDel(b.link, withMask(address, address.BitLen())) // the bridge has only a process's
			delete(b.addresses, key)
		}
	}
}

func (b *bridge) enrol(container string) error {
	if _, enrolled := b.containers[container]; !enrolled {
		b.containers[container] = nil
	}
	return b.assign(container)
}

// setPeers gives each peer an address, whether it runs or not, and passes on the calls to those that are processes.
func (b *bridge) setPeers(peers []Peer) error {
	var wanted []processPort
	for _, peer := range peers {
		if err := b.assign(peer.key()); err != nil {
			return err
		}
		for _, forward := range peer.Forwards {
			wanted = append(wanted, processPort{b.addresses[peer.key()], forward})
		}
	}
	for port, listener := range b.relays {
		if !slices.Contains(wanted, port) {
			listener.Close()
			delete(b.relays, port)
		}
	}
	b.peers = peers
	b.release()
	for _, port := range wanted {
		if err := b.answerFor(port); err != nil {
			return err
		}
	}
	return nil
}

func (b *bridge) answerFor(port processPort) error {
	if b.relays[port] != nil {
		return nil
	}
	if err := b.links.AddrReplace(b.link, withMask(port.address, port.address.BitLen())); err != nil {
		return fmt.Errorf("add the address %s: %w", port.address, err)
	}
	return onSpareThread(func() error {
		if err := netns.Set(b.namespace); err != nil {
			return err
		}
		listener, err := relay.Listen(port.Protocol, port.address.String(), port.Inside)
		if err != nil {
			return err
		}
		b.relays[port] = listener
		forward := port.Forward
		forward.AsCaller = true
		go listener.Serve(forward.Dial)
		return nil
	})
}

// connect lays a cable to the network of an enrolled container's process, unless there is one.
func (b *bridge) connect(container string, process *handle) error {
	if cable, enrolled := b.containers[container]; cable != nil || !enrolled {
		return nil
	}
	address := b.addresses[container]
	attributes := netlink.NewLinkAttrs()
	attributes.Name, attributes.Index, attributes.HardwareAddr = linkName, linkIndex, hardwareAddress(address)
	cable := netlink.NewVeth(attributes)
	cable.PeerName, cable.PeerNamespace = fmt.Sprint("port", address.As4()[3]), netlink.NsFd(b.namespace)
	err := process.inNetwork(func() error {
		if err := netlink.LinkAdd(cable); err != nil {
			return err
		}
		return errors.Join(netlink.AddrAdd(cable, withMask(address, appSubnet.Bits())), netlink.LinkSetUp(cable))
	})
	if err != nil {
		return err
	}
	end, err := b.links.LinkByName(cable.PeerName)
	if err != nil {
		return err
	}
	b.containers[container] = end
	return errors.Join(b.links.LinkSetMaster(end, b.link), b.links.LinkSetUp(end))
}

// dismiss removes a container's cable, which the kernel would do only some time after the container has ended.
func (b *bridge) dismiss(container string) {
	if end := b.containers[container]; end != nil {
		_ = b.links.LinkDel(end) // the kernel may have been first
	}
	delete(b.containers, container)
	b.release()
}

func (b *bridge) close() {
	for _, listener := range b.relays {
		listener.Close()
	}
	if b.links != nil {
		b.links.Close()
	}
	_ = b.namespace.Close() // nothing was written
}
