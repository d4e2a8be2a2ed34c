//go:build full

package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

// A ControlPlane is what it takes to validate objects without a lab: the lab's API server and its CRDs.
type ControlPlane struct {
	Etcd, APIServer string
	// Manifests is YAML that holds, among other objects, the CRD of every kind in a tree. A later one supersedes an
	// earlier one of the same name.
	Manifests string
}

// ObtainControlPlane needs no privileges, and starts nothing.
func ObtainControlPlane(ctx context.Context) (ControlPlane, error) {
	cache, err := programs.DefaultDir()
	if err != nil {
		return ControlPlane{}, err
	}
	etcd, flux, kubernetes := plan.Program{Pin: "etcd"}, plan.Program{Pin: "flux"}, plan.Program{Pin: "kubernetes"}
	results, err := programs.Cache{Dir: cache}.ObtainFrom(ctx, files, []plan.Program{etcd, kubernetes}, nil)
	if err != nil {
		return ControlPlane{}, err
	}
	maps.Copy(results, programs.Cache{Dir: cache}.Obtain(ctx, []plan.Program{flux}, nil))
	if err := errors.Join(results[etcd].Err, results[flux].Err, results[kubernetes].Err); err != nil {
		return ControlPlane{}, err
	}
	c := ControlPlane{
		Etcd:      results[etcd].Command[0],
		APIServer: filepath.Join(filepath.Dir(results[kubernetes].Command[0]), "kube-apiserver"),
	}
	export := exec.CommandContext(ctx, results[flux].Command[0],
		"install", "--export", "--components=source-controller,helm-controller")
	c.Manifests, err = Output(export)
	if err != nil {
		return c, fmt.Errorf("export Flux's manifests: %w", err)
	}
	sources := map[string]string{
		fixtures["source-controller"]:    "config/crd/bases/*.yaml",
		fixtures["kustomize-controller"]: "config/crd/bases/*.yaml",
		traefikModule:                    "docs/content/reference/dynamic-configuration/traefik.io_*.yaml",
	}
	for _, chart := range charts {
		if chart.module != "" {
			sources[chart.module] = chart.manifests
		}
	}
	for module, pattern := range sources {
		manifests, err := moduleManifests(ctx, module, pattern)
		if err != nil {
			return c, err
		}
		c.Manifests += manifests
	}
	return c, nil
}
