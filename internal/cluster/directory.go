package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/cluster/pocketid"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// Provider returns the identity provider if its users and clients have to be made through its API, or else nil.
func (p Platform) Provider() *plan.Component {
	if c := p.Plan.Performer(plan.IdentityProvider); c != nil && c.Directory != nil && p.Plan.Has(c.Name) {
		return c
	}
	return nil
}

// directory returns what the provider should hold.
func (p Platform) directory() pocketid.Directory {
	planned := p.Provider().Directory
	d := pocketid.Directory{Users: planned.Users}
	for _, c := range p.Plan.Components() {
		if c.Client == nil {
			continue
		}
		client := pocketid.Client{
			ID: c.Name, Name: c.Title, Secret: p.Values[c.ClientSecret().Name], Groups: planned.Admits(c),
		}
		if c.Role == plan.LoginGate {
			// The page says "Sign in to" and the client's name.
			client.Name = planned.Name
		}
		if c.Linked() {
			client.Home = p.url(c) + c.Route.Landing
		}
		for _, callback := range c.Client.Callbacks {
			if !strings.HasPrefix(callback, "/") {
				client.Callbacks = append(client.Callbacks, callback)
				continue
			}
			for _, url := range p.urls(c) {
				client.Callbacks = append(client.Callbacks, url+callback)
			}
		}
		d.Clients = append(d.Clients, client)
	}
	return d
}

// providerPod returns a pod of the provider that is ready, or nil.
func (s *snapshot) providerPod(p Platform) *corev1.Pod {
	provider := p.Provider()
	for i, pod := range s.pods {
		// A patch may have added a job to the namespace.
		runs := provider != nil && pod.Namespace == provider.Namespace &&
			slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == provider.Name })
		if runs && pod.DeletionTimestamp == nil && podReady(pod) {
			return &s.pods[i]
		}
	}
	return nil
}

// provisioned reports whether bootstrap has let the provider's route through.
func (s *snapshot) provisioned(provider *plan.Component) bool {
	return slices.ContainsFunc(s.markers, func(marker corev1.ConfigMap) bool {
		return marker.Namespace == provider.Namespace && marker.Data[kube.ProvisionedKey] != ""
	})
}

// providerAPI returns the API of one of the provider's pods, and a function that hangs up.
func (c *Client) providerAPI(p Platform, pod *corev1.Pod) (pocketid.API, func()) {
	provider := p.Provider()
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return c.api.Forward(ctx, pod, provider.Ports[0].Number)
	}}
	return pocketid.API{
		URL: "http://" + provider.Name, Key: p.Values[provider.Directory.Key.Name],
		HTTP: &http.Client{Transport: transport, Timeout: kubeapi.RequestTimeout},
	}, transport.CloseIdleConnections
}

// syncDirectory brings the provider in step. What no further attempt will put right is a [NotReadyError], which stops
// a bootstrap.
func (p Platform) syncDirectory(ctx context.Context, api pocketid.API, report func(string)) error {
	provider := p.Provider()
	err := api.Sync(ctx, p.directory(), func(change string) { report(provider.Name + ": " + change) })
	if conflict, ok := errors.AsType[*pocketid.ConflictError](err); ok {
		summary := provider.Title + " is not in step; put these right, and run bootstrap again"
		return &NotReadyError{summary, conflict.Conflicts}
	}
	if errors.Is(err, pocketid.ErrKeyUser) {
		summary := provider.Title + " does not let croft in; put this right, and run bootstrap again"
		return &NotReadyError{summary, []string{pocketid.ErrKeyUser.Error()}}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", provider.Name, err)
	}
	return nil
}

// provision brings the provider in step, and only then lets its route through.
func (c *Client) provision(ctx context.Context, p Platform, pod *corev1.Pod, report func(string)) error {
	provider := p.Provider()
	api, hangUp := c.providerAPI(p, pod)
	defer hangUp()
	if err := p.syncDirectory(ctx, api, report); err != nil {
		return err
	}
	marker, err := plan.Object{
		APIVersion: "v1", Kind: "ConfigMap", Namespace: provider.Namespace, Name: kube.ProvisionedMarker,
		Fields: map[string]map[string]string{"data": {kube.ProvisionedKey: "true"}},
	}.JSON()
	if err != nil {
		return err
	}
	return c.api.Apply(ctx, marker)
}

// drift lists the users and clients that are out of step. It has nothing to say without the key, nor of a provider
// whose own state already says more.
func (c *Client) drift(ctx context.Context, p Platform, s *snapshot) (problems []string) {
	provider, pod := p.Provider(), s.providerPod(p)
	if pod == nil || !s.provisioned(provider) || p.Values == nil {
		return nil
	}
	api, hangUp := c.providerAPI(p, pod)
	defer hangUp()
	faults, err := api.Compare(ctx, p.directory())
	if err != nil {
		return []string{fmt.Sprintf("the users and clients of %s cannot be read: %v", provider.Title, err)}
	}
	for _, fault := range faults {
		problems = append(problems,
			fmt.Sprintf("%s is out of step until you run croft bootstrap: %s", provider.Title, fault))
	}
	return problems
}

// Link returns a URL that signs a user in once. The platform must have a [Platform.Provider].
func (c *Client) Link(ctx context.Context, p Platform, user string, life time.Duration) (string, error) {
	if err := c.checkOwner(ctx, p, true); err != nil {
		return "", err
	}
	s, err := c.snapshot(ctx)
	if err != nil {
		return "", err
	}
	provider, pod := p.Provider(), s.providerPod(p)
	if pod == nil {
		return "", fmt.Errorf("%s is not running; croft status says why", provider.Title)
	}
	api, hangUp := c.providerAPI(p, pod)
	defer hangUp()
	path, err := api.Link(ctx, user, life)
	if errors.Is(err, pocketid.ErrNoUser) {
		return "", fmt.Errorf("%s does not have %s yet, or has disabled them; run croft bootstrap",
			provider.Title, user)
	}
	if err != nil {
		return "", err
	}
	return p.url(provider) + path, nil
}
