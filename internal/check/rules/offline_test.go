package rules

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/check"
)

const patcher = "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: PATH}"

// remoteKustomizations name a server, at URL, in each way that would have kustomize reach it.
var remoteKustomizations = []string{
	"resources: [URL/a.yaml]",
	"resources: [URL/org/repo.git//base]",
	"resources: [git::URL/org/repo]",
	"bases: [URL/org/repo]",
	"components: [URL/org/repo//part]",
	"crds: [URL/a.json]",
	"configurations: [URL/a.yaml]",
	"openapi: {path: URL/a.json}",
	"patches: [{path: URL/a.yaml}]",
	"patchesStrategicMerge: [URL/a.yaml]",
	"patchesJson6902: [{path: URL/a.yaml, target: {kind: A, name: a}}]",
	"replacements: [{path: URL/a.yaml}]",
	"configMapGenerator: [{name: a, files: [URL/a]}]",
	"configMapGenerator: [{name: a, envs: [URL/a]}]",
	"secretGenerator: [{name: a, files: [key=URL/a]}]",
	"generators: [URL/a.yaml]",
	"validators: [URL/a.yaml]",
	"transformers: [URL/org/repo]",
	"transformers: [remote-patcher.yaml]",
	"transformers: [rewritten]",
}

const remoteFixture = `-- clusters/test/apps.yaml --
@kustomization apps ./apps
-- apps/remote-patcher.yaml --
REMOTE_PATCHER
-- apps/rewritten/patcher.yaml --
LOCAL_PATCHER
-- apps/rewritten/kustomization.yaml --
resources: [patcher.yaml]
patches:
  - target: {name: p}
    patch: '[{op: replace, path: /path, value: "ESCAPED/a.yaml"}]'
-- apps/kustomization.yaml --
namespace: web
`

func TestACheckReachesNoServerAndStartsNoProgram(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		t.Errorf("the server was asked for %s", request.URL)
	}))
	defer server.Close()
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "git"), []byte("#!/bin/sh\n: >\"$0.ran\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	fill := strings.NewReplacer(
		"URL", server.URL,
		"ESCAPED", strings.Replace(server.URL, "http://", `\x68ttp:\x2f/`, 1),
		"REMOTE_PATCHER", strings.Replace(patcher, "PATH", server.URL+"/a.yaml", 1),
		"LOCAL_PATCHER", patcher,
	)
	for _, kustomization := range remoteKustomizations {
		files := parseFixture(fill.Replace(remoteFixture + kustomization)).files
		report, err := check.Run(t.Context(), files, All, check.Options{})
		if err != nil {
			t.Fatal(err)
		}
		saysSo := slices.ContainsFunc(report.Skipped, func(s check.Skip) bool {
			return strings.Contains(s.Reason, "croft uses no network")
		})
		if !saysSo || report.Fails(check.Error) {
			t.Errorf("%s: %+v, %+v", kustomization, report.Findings, report.Skipped)
		}
	}
	if _, err := os.Stat(filepath.Join(bin, "git.ran")); err == nil {
		t.Error("git was run")
	}
}

func TestNothingIsCheckedAfterAnInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := check.Run(ctx, parseFixture("").files, All, check.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v", err)
	}
}
