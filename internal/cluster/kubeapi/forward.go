package kubeapi

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/transport/spdy"
)

const forwardProtocol = "portforward.k8s.io"

// Forward connects to a port of a pod through the API server, as kubectl port-forward does. It opens no port on this
// machine, where another user could reach it.
func (c *Client) Forward(ctx context.Context, pod *corev1.Pod, port int) (net.Conn, error) {
	transport, upgrader, err := spdy.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	at := fmt.Sprintf("%s/api/v1/namespaces/%s/pods/%s/portforward", c.server, pod.Namespace, pod.Name)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, at, nil)
	if err != nil {
		return nil, err
	}
	tunnel, _, err := spdy.Negotiate(upgrader, &http.Client{Transport: transport}, request, forwardProtocol)
	if err != nil {
		return nil, fmt.Errorf("forward a port to %s: %w", pod.Name, err)
	}
	// The node connects once it has both streams.
	var streams [2]io.ReadWriter
	for i, kind := range []string{corev1.StreamTypeError, corev1.StreamTypeData} {
		header := http.Header{}
		header.Set(corev1.StreamType, kind)
		header.Set(corev1.PortHeader, strconv.Itoa(port))
		header.Set(corev1.PortForwardRequestIDHeader, "0")
		if streams[i], err = tunnel.CreateStream(header); err != nil {
			tunnel.Close()
			return nil, fmt.Errorf("forward a port to %s: %w", pod.Name, err)
		}
	}
	near, far := net.Pipe()
	relay := func(to io.Writer, from io.Reader, then io.Closer) {
		_, _ = io.Copy(to, from) // the caller sees a failure as the connection's end
		then.Close()
	}
	go relay(streams[1], far, tunnel)
	go relay(far, streams[1], far)
	go relay(io.Discard, streams[0], io.NopCloser(nil))
	return near, nil
}
