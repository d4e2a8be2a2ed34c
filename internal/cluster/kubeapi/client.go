// Package kubeapi is a small client of the Kubernetes API, which takes an object by its path.
package kubeapi

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// RequestTimeout bounds each request that is not a stream.
const RequestTimeout = 30 * time.Second

// A Client talks to one cluster's API.
type Client struct {
	// Context is the kubeconfig's name for the cluster.
	Context string
	server  string
	config  *rest.Config
	http    *http.Client
	// file is the kubeconfig, if this cluster is the only one in it.
	file string
	// serverCertificate is that of the last answer.
	serverCertificate atomic.Pointer[x509.Certificate]
}

// Connect finds a cluster as kubectl would. Either argument may be empty.
func Connect(kubeconfig, context string) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	raw, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	if context == "" {
		context = raw.CurrentContext
	}
	// Left to itself, the library would fall back to localhost:8080, or to the cluster that this process runs in.
	if raw.Contexts[context] == nil {
		cause := fmt.Sprintf("the kubeconfig has no context %q", context)
		if context == "" {
			cause = "there is no kubeconfig with a current context"
		}
		return nil, errors.New(cause + "; set KUBECONFIG to a copy of the server's /etc/rancher/k3s/k3s.yaml, " +
			"with its mesh address in place of 127.0.0.1, or as it is if an SSH tunnel leads there")
	}
	loader := clientcmd.NewNonInteractiveClientConfig(*raw, context, &clientcmd.ConfigOverrides{}, rules)
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	client, err := New(context, config)
	if err != nil {
		return nil, err
	}
	client.file = ownFile(raw, context)
	return client, nil
}

// New returns the client for a cluster that messages call name.
func New(name string, config *rest.Config) (*Client, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	return &Client{Context: name, server: strings.TrimSuffix(server.String(), "/"), config: config, http: client}, nil
}

// open makes a request, and returns the body of a successful answer. A refusal is an [apierrors.StatusError].
func (c *Client) open(ctx context.Context, method, path, kind string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.server+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", kind)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.explainExpiry(c.explainTunnel(fmt.Errorf("reach the cluster %s: %w", c.Context, err)))
	}
	if response.TLS != nil && len(response.TLS.PeerCertificates) > 0 {
		c.serverCertificate.Store(response.TLS.PeerCertificates[0])
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	status := metav1.Status{Code: int32(response.StatusCode), Message: response.Status}
	_ = json.NewDecoder(response.Body).Decode(&status) // not every refusal has more to say
	return nil, c.explainExpiry(&apierrors.StatusError{ErrStatus: status})
}

// Send encodes in, as a merge patch if that is the method, and decodes the answer into out. Either may be nil.
func (c *Client) Send(ctx context.Context, method, path string, in, out any) (err error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	var document []byte
	if in != nil {
		if document, err = json.Marshal(in); err != nil {
			return err
		}
	}
	kind := "application/json"
	if method == http.MethodPatch {
		kind = "application/merge-patch+json"
	}
	body, err := c.open(ctx, method, path, kind, document)
	if err != nil {
		return err
	}
	defer body.Close()
	if out == nil {
		return nil
	}
	return json.NewDecoder(body).Decode(out)
}

// Get returns the object at a path, or nil if there is none.
func Get[T any](ctx context.Context, c *Client, path string) (*T, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	body, err := c.open(ctx, http.MethodGet, path, "", nil)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer body.Close()
	var object T
	return &object, json.NewDecoder(body).Decode(&object)
}

// List returns the objects at a path, which are none if their kind is not installed.
func List[T any](ctx context.Context, c *Client, path string) ([]T, error) {
	found, err := Get[struct{ Items []T }](ctx, c, path)
	if found == nil {
		return nil, err
	}
	return found.Items, err
}

// ListInto returns a function, for an errgroup, that stores the objects at a path in into.
func ListInto[T any](ctx context.Context, c *Client, into *[]T, path string) func() error {
	return func() (err error) {
		*into, err = List[T](ctx, c, path)
		return err
	}
}

// Apply creates or updates an object, given as JSON. It waits for a kind whose CRD was only just applied.
func (c *Client) Apply(ctx context.Context, document []byte) error {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(document); err != nil {
		return err
	}
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind()) // right for every kind that croft applies
	at := path.Join("/apis", object.GetAPIVersion())
	if resource.Group == "" {
		at = "/api/v1"
	}
	if namespace := object.GetNamespace(); namespace != "" {
		at = path.Join(at, "namespaces", namespace)
	}
	at = path.Join(at, resource.Resource, object.GetName()) + "?fieldManager=croft&force=true"

	var refusal error
	applied := func(ctx context.Context) (bool, error) {
		body, err := c.open(ctx, http.MethodPatch, at, "application/apply-patch+yaml", document)
		switch {
		case apierrors.IsNotFound(err):
			refusal = err
			return false, nil
		case err != nil:
			return false, err
		}
		return true, body.Close()
	}
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, RequestTimeout, true, applied)
	if wait.Interrupted(err) {
		err = errors.Join(refusal, err)
	}
	if err != nil {
		return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}

// Pods returns the path of the pods in a namespace.
func Pods(namespace string) string { return "/api/v1/namespaces/" + namespace + "/pods" }
