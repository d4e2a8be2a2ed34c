//go:build full

package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
)

// A Network is a place in the lab that connections can come from: a host, or a pod.
type Network struct {
	namespace string // the path of a network namespace
}

// DialContext takes only IP addresses, since a name would be looked up outside the lab.
func (n Network) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if _, err := netip.ParseAddrPort(address); err != nil {
		return nil, fmt.Errorf("dial %s: %w", address, err)
	}
	return within(n, func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, network, address) })
}

// Listen opens a TCP port in the network.
func (n Network) Listen(address string) (net.Listener, error) {
	return within(n, func() (net.Listener, error) { return net.Listen("tcp4", address) })
}

// ListenPacket opens a UDP port in the network.
func (n Network) ListenPacket(address string) (net.PacketConn, error) {
	return within(n, func() (net.PacketConn, error) { return net.ListenPacket("udp4", address) })
}

// PodNetwork returns the network of a running pod, so that a test can connect as that pod whatever its image holds.
func (l *Lab) PodNetwork(pod corev1.Pod) (Network, error) {
	i := slices.IndexFunc(l.Nodes(), func(n *Node) bool { return n.Name == pod.Spec.NodeName })
	if i < 0 {
		return Network{}, fmt.Errorf("pod %s/%s is on no node", pod.Namespace, pod.Name)
	}
	node := l.Nodes()[i]
	if pod.Spec.HostNetwork {
		return node.Network, nil
	}
	namespaces, err := filepath.Glob(fmt.Sprintf("/proc/%d/root/run/netns/*", node.pid))
	isPodAddress := func(a net.Addr) bool { return strings.HasPrefix(a.String(), pod.Status.PodIP+"/") }
	for _, namespace := range namespaces {
		// An error means that this namespace's pod has just gone.
		addresses, _ := within(Network{namespace}, net.InterfaceAddrs)
		if slices.ContainsFunc(addresses, isPodAddress) {
			return Network{namespace}, nil
		}
	}
	return Network{}, errors.Join(fmt.Errorf("pod %s/%s has no network on %s", pod.Namespace, pod.Name, node.Name), err)
}

// PodClient returns a client that connects as a pod, to the Service that a URL names.
func (l *Lab) PodClient(pod corev1.Pod) (*http.Client, error) {
	network, err := l.PodNetwork(pod)
	dial := func(ctx context.Context, protocol, address string) (net.Conn, error) {
		host, port, _ := strings.Cut(address, ":")
		name, rest, _ := strings.Cut(host, ".")
		namespace := strings.TrimSuffix(rest, ".svc.cluster.local")
		service, err := Get[corev1.Service](ctx, l, "/api/v1/namespaces/"+namespace+"/services/"+name)
		if err != nil {
			return nil, err
		}
		return network.DialContext(ctx, protocol, net.JoinHostPort(service.Spec.ClusterIP, port))
	}
	transport := &http.Transport{DialContext: dial, DisableKeepAlives: true}
	return &http.Client{Timeout: time.Minute, Transport: transport}, err
}

// within calls open on a thread that is in the network. A socket stays in the network where it was opened.
func within[T any](n Network, open func() (T, error)) (result T, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return result, err
	}
	defer home.Close()
	there, err := os.Open(n.namespace)
	if err != nil {
		return result, err
	}
	defer there.Close()

	if err := unix.Setns(int(there.Fd()), unix.CLONE_NEWNET); err != nil {
		return result, err
	}
	defer func() {
		if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
			panic(fmt.Errorf("a thread is stranded in %s: %w", n.namespace, err))
		}
	}()
	return open()
}

// Wrapper returns a command that becomes the program after it, in this network and on the machine's own files.
func (n Network) Wrapper() []string { return []string{"nsenter", "--net=" + n.namespace} }
