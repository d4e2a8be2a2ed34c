//go:build full

package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/rest"
)

func (l *Lab) connectToAPI(ctx context.Context) (err error) {
	if l.isHome {
		if err := l.openTunnel(); err != nil {
			return err
		}
	}
	if l.kubeconfig, err = l.credentials("https://"+l.apiAddress(), "admin", administrators); err != nil {
		return err
	}
	operators, err := l.credentials(l.server(), "admin", administrators)
	if err != nil {
		return err
	}
	l.Workstation.env = append(l.Workstation.env, "KUBECONFIG="+operators)
	client, err := l.authority.client("admin", administrators)
	if err != nil {
		return err
	}
	l.config = &rest.Config{
		Host:            l.server(),
		TLSClientConfig: rest.TLSClientConfig{CAFile: l.authority.file(), CertFile: client, KeyFile: client},
		Dial:            l.Workstation.DialContext,
		Proxy:           http.ProxyURL(nil),
	}
	if l.api, err = rest.HTTPClientFor(l.config); err != nil {
		return err
	}
	return Await(ctx, patience, func(ctx context.Context) error {
		_, err := l.request(ctx, http.MethodGet, "/readyz", nil)
		return err
	})
}

// Get reads the object at a path of the API, such as /api/v1/nodes/core.
func Get[T any](ctx context.Context, l *Lab, path string) (object T, err error) {
	body, err := l.request(ctx, http.MethodGet, path, nil)
	if err != nil {
		return object, err
	}
	err = json.Unmarshal(body, &object)
	return object, err
}

// List reads the objects at a path of the API, such as /api/v1/pods.
func List[T any](ctx context.Context, l *Lab, path string) ([]T, error) {
	list, err := Get[struct{ Items []T }](ctx, l, path)
	return list.Items, err
}

// Create adds an object to the collection at a path of the API.
func (l *Lab) Create(ctx context.Context, path string, object any) error {
	_, err := l.request(ctx, http.MethodPost, path, object)
	return err
}

// A refusalError is an answer from the API server that is not a success.
type refusalError struct {
	status int
	text   string
}

func (e refusalError) Error() string { return e.text }

func refusedWith(err error, status int) bool {
	refusal, ok := errors.AsType[refusalError](err)
	return ok && refusal.status == status
}

// watch passes each object at a path of the API to handle, and then each change, until the server ends the stream.
func watch[T any](ctx context.Context, l *Lab, path string, handle func(object T, deleted bool) error) error {
	// Version 0 starts from what the server has cached. The very latest may take a busy server too long.
	stream, err := l.open(ctx, http.MethodGet, path+"?watch=true&resourceVersion=0", nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	for decoder := json.NewDecoder(stream); decoder.More(); {
		var event struct {
			Type   string
			Object json.RawMessage
		}
		if err := decoder.Decode(&event); err != nil {
			return fmt.Errorf("watch %s: %w", path, err)
		}
		if event.Type == "ERROR" {
			return fmt.Errorf("watch %s: %s", path, event.Object)
		}
		var object T
		if err := json.Unmarshal(event.Object, &object); err != nil {
			return fmt.Errorf("read an object of %s: %w", path, err)
		}
		if err := handle(object, event.Type == "DELETED"); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) request(ctx context.Context, method, path string, object any) ([]byte, error) {
	answer, err := l.open(ctx, method, path, object)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer)
}

// open sends an object, which may be nil, and returns the body of a successful answer.
func (l *Lab) open(ctx context.Context, method, path string, object any) (io.ReadCloser, error) {
	var body bytes.Buffer
	if object != nil {
		if err := json.NewEncoder(&body).Encode(object); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, l.server()+path, &body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := l.api.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	reason, _ := io.ReadAll(response.Body) // the status says enough without it
	return nil, refusalError{response.StatusCode, fmt.Sprintf("%s %s: %s", method, path, reason)}
}

// Kubectl runs kubectl on the workstation, and returns what it prints.
func (l *Lab) Kubectl(ctx context.Context, args ...string) (string, error) {
	return l.Workstation.Run(ctx, "kubectl", args...)
}

// Exec runs a command in a pod, which may be named as in deployment/NAME, and returns what it prints.
func (l *Lab) Exec(ctx context.Context, namespace, pod string, command ...string) (string, error) {
	return l.Kubectl(ctx, append([]string{"exec", "--quiet", "--namespace", namespace, pod, "--"}, command...)...)
}

// Apply applies a stream of YAML documents.
func (l *Lab) Apply(ctx context.Context, manifests string) error {
	cmd := l.Workstation.Command(ctx, "kubectl", "apply", "--server-side", "--validate=false", "--filename=-")
	cmd.Stdin = strings.NewReader(manifests)
	_, err := Output(cmd)
	return err
}

// applyAdapted applies an upstream's manifests, as changed by the kustomization in a folder of manifests/.
func (l *Lab) applyAdapted(ctx context.Context, folder, upstream string) error {
	dir := l.file("manifests/" + folder)
	if err := os.WriteFile(filepath.Join(dir, "upstream.yaml"), []byte(upstream), 0o600); err != nil {
		return err
	}
	manifests, err := l.Kubectl(ctx, "kustomize", dir)
	if err != nil {
		return err
	}
	return l.Apply(ctx, manifests)
}

// unavailableDeployment returns the name of one in the namespace that has no ready pod, or "".
func (l *Lab) unavailableDeployment(ctx context.Context, namespace string) (string, error) {
	deployments, err := List[appsv1.Deployment](ctx, l, "/apis/apps/v1/namespaces/"+namespace+"/deployments")
	for _, d := range deployments {
		if d.Status.AvailableReplicas == 0 {
			return d.Name, nil
		}
	}
	return "", err
}
