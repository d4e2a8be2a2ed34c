package kubeapi

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// serveOutput answers an exec as a container runtime does: it writes the command's output, and then hangs up.
func serveOutput(size int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := httpstream.Handshake(r, w, []string{"v4.channel.k8s.io"}); err != nil {
			return
		}
		opened := make(chan httpstream.Stream, 3)
		connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r,
			func(stream httpstream.Stream, replied <-chan struct{}) error {
				go func() {
					<-replied
					opened <- stream
				}()
				return nil
			})
		defer connection.Close()
		streams := map[string]httpstream.Stream{}
		for range cap(opened) {
			stream := <-opened
			streams[stream.Headers().Get(corev1.StreamType)] = stream
		}
		// The test counts what arrives.
		for range size / 1000 {
			_, _ = streams[corev1.StreamTypeStdout].Write(make([]byte, 1000))
		}
		_, _ = streams[corev1.StreamTypeError].Write([]byte(`{"status": "Success"}`))
	}
}

// A stalledReader takes nothing for longer than client-go waits before its first ping, as psql does for an index.
type stalledReader struct{ size int }

func (s *stalledReader) Write(data []byte) (int, error) {
	if s.size == 0 {
		time.Sleep(6 * time.Second)
	}
	s.size += len(data)
	return len(data), nil
}

func TestASlowReaderGetsAllOfACommandsOutput(t *testing.T) {
	const size = 1_000_000
	server := httptest.NewServer(serveOutput(size))
	defer server.Close()
	client, err := New("test", &rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "restic"}}}}
	pod.Namespace, pod.Name = "k8up", "helper"
	var reader stalledReader
	if err := client.Exec(t.Context(), pod, nil, &reader, []string{"restic"}); err != nil || reader.size != size {
		t.Errorf("%d of %d bytes arrived (%v)", reader.size, size, err)
	}
}
