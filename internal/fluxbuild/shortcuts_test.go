package fluxbuild

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/api/types"
)

// Gathering and batching must give what one run of kustomize does.
func TestShortcutsChangeNothing(t *testing.T) {
	patched := request{Patches: []types.Patch{{
		Target: &types.Selector{},
		Patch:  `[{"op": "add", "path": "/patched", "value": true}]`,
	}}}
	const binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, " +
		"subjects: [{kind: ServiceAccount, name: a}]}"
	for name, c := range map[string]struct {
		request           request
		extra             map[string]string
		gathered, batched bool
	}{
		"plain":   {gathered: true, batched: true},
		"patched": {request: patched, batched: true},
		"a reference between entries": {request: patched, extra: map[string]string{
			"a/kustomization.yaml": "{namespace: moved, resources: [a.yaml]}",
			"a/a.yaml":             "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}",
			"z.yaml":               binding,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			files := fstest.MapFS{}
			for i := range 2*batchSize + 1 {
				const widget = "{apiVersion: example.test/v1, kind: Widget, metadata: {name: w%d, annotations: {n: 1}}}"
				files[fmt.Sprintf("w%d.yaml", i)] = &fstest.MapFile{Data: fmt.Appendf(nil, widget, i)}
			}
			for name, content := range c.extra {
				files[name] = &fstest.MapFile{Data: []byte(content)}
			}
			checkout, _ := Open(files)
			b := newBuild(checkout.pack(packing{base: "."}), c.request)
			if _, batched := b.inBatches(); b.plain() != c.gathered || batched != c.batched {
				t.Errorf("gathered: %v, batched: %v", b.plain(), batched)
			}
			whole, err := b.run(nil)
			if err != nil || len(whole) != len(b.results) {
				t.Fatalf("%d objects, and %d from kustomize: %v", len(b.results), len(whole), err)
			}
			for i, r := range whole {
				want, _ := r.MarshalJSON()
				if diff := cmp.Diff(string(want), string(toJSON(b.results[i].data))); diff != "" {
					t.Fatal(diff)
				}
			}
		})
	}
}
