package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// markerName is the ConfigMap, in Flux's namespace, that says which platform a cluster belongs to.
const markerName = "croft"

// checkOwner refuses a cluster that belongs to another platform and, if required is set, one that belongs to none.
func (c *Client) checkOwner(ctx context.Context, p Platform, required bool) error {
	marker, err := kubeapi.Get[corev1.ConfigMap](ctx, c.api, "/api/v1"+inFlux+"/configmaps/"+markerName)
	switch {
	case err != nil:
		return err
	case marker != nil && marker.Data["platform"] == p.ID:
		return nil
	case marker != nil:
		return fmt.Errorf("the cluster %s was bootstrapped from another platform; "+
			"choose yours with --context or KUBECONFIG", c.Context)
	case required:
		return fmt.Errorf("the cluster %s has not been bootstrapped; "+
			"run croft bootstrap, or choose another with --context or KUBECONFIG", c.Context)
	}
	// The marker is written before anything that Flux acts on. Pointing someone else's Flux at this tree would delete
	// all that it manages, even if it follows the same repository.
	others, err := kubeapi.List[fluxObject](ctx, c.api, "/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations")
	if len(others) > 0 {
		return fmt.Errorf("the cluster %s already has a Flux that croft did not set up, with the Kustomization %s; "+
			"choose an empty cluster with --context or KUBECONFIG", c.Context, others[0].Name)
	}
	return err
}

// kustomizeFlags are added to the controller's. Without them each step of dependsOn costs half a minute, four slow
// starters hold up all the rest, and a pushed fix waits until the broken commit has timed out.
const kustomizeFlags = `"--requeue-dependency=3s","--concurrent=16",` +
	`"--feature-gates=CancelHealthCheckOnNewRevision=true",`

// exportFlux returns Flux's own objects, as its command prints them with no network or cluster.
func exportFlux(ctx context.Context, flux []string) ([][]byte, error) {
	install := []string{"install", "--export", "--components=source-controller,kustomize-controller,helm-controller"}
	args := slices.Concat(flux[1:], install)
	cmd := exec.CommandContext(ctx, flux[0], args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("flux install --export: %w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	documents, err := split(out)
	for i, document := range documents {
		var object unstructured.Unstructured
		isDeployment := object.UnmarshalJSON(document) == nil && object.GetKind() == "Deployment"
		if isDeployment && object.GetName() == "kustomize-controller" {
			documents[i] = bytes.Replace(document, []byte(`"args":[`), []byte(`"args":[`+kustomizeFlags), 1)
		}
	}
	return documents, err
}

// split returns each document of a YAML stream as JSON.
func split(stream []byte) (documents [][]byte, err error) {
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(stream)); ; {
		var document json.RawMessage
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if len(document) > 0 && string(document) != "null" {
			documents = append(documents, document)
		}
	}
}

type nameRef struct {
	Name string `json:"name"`
}

type sourceSpec struct {
	URL      string `json:"url"`
	Interval string `json:"interval"`
	Ref      struct {
		Branch string `json:"branch"`
	} `json:"ref"`
	SecretRef *nameRef `json:"secretRef,omitempty"`
}

// seeds returns what the cluster needs and the repository cannot hold.
func seeds(p Platform, keys plan.Object, git remote) []plan.Object {
	type data struct {
		Data       map[string]string `json:"data,omitempty"`
		StringData map[string]string `json:"stringData,omitempty"`
	}
	object := func(kind, name string, fields data) plan.Object {
		return plan.Object{APIVersion: "v1", Kind: kind, Namespace: kube.FluxNamespace, Name: name, Fields: fields}
	}
	objects := []plan.Object{
		object("ConfigMap", markerName, data{Data: map[string]string{"platform": p.ID}}),
		keys,
	}
	for _, seed := range plannedSeeds(p.Plan, p.Values) {
		objects = append(objects, seed.objects()...)
	}
	source := sourceSpec{URL: p.Repository.URL, Interval: "1m"}
	source.Ref.Branch = p.Repository.Branch
	if git.credentials != nil {
		source.SecretRef = &nameRef{kube.FluxSource}
		objects = append(objects, object("Secret", kube.FluxSource, data{StringData: git.credentials}))
	}
	return append(objects, plan.Object{
		APIVersion: "source.toolkit.fluxcd.io/v1", Kind: "GitRepository",
		Namespace: kube.FluxNamespace, Name: kube.FluxSource, Spec: source,
		// A Flux that is running already then fetches at once.
		Annotations: map[string]string{"reconcile.fluxcd.io/requestedAt": time.Now().Format(time.RFC3339Nano)},
	})
}

// install is safe to repeat, and to interrupt: each step applies an object as it should be.
func (c *Client) install(ctx context.Context, options Options, objects []plan.Object) error {
	documents, err := exportFlux(ctx, options.Flux)
	if err != nil {
		return err
	}
	for _, object := range objects {
		document, err := object.JSON()
		if err != nil {
			return err
		}
		documents = append(documents, document)
	}
	entry, err := split(options.Entry)
	if err != nil {
		return err
	}
	for _, document := range append(documents, entry...) {
		if err := c.api.Apply(ctx, document); err != nil {
			return err
		}
	}
	return nil
}
