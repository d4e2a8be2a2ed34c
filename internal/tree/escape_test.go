package tree

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/fluxcd/pkg/envsubst"
	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/filters/refvar"
	"sigs.k8s.io/kustomize/api/provider"
	sigsyaml "sigs.k8s.io/yaml"
)

// fuzzText runs check on two texts that croft.yaml could hold.
func fuzzText(f *testing.F, check func(t *testing.T, before, after string)) {
	f.Helper()
	seeds := []string{
		"", "$", "$$", "${DOMAIN}", "$(A)", "yes", "0o17", "1:30", "\ta\n", "a \n\n", "é\u2028'\"\\", "{{ x }} #",
	}
	for _, seed := range seeds {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, text := range []string{before, after} {
			// The renderer keeps an unprintable character out of every object.
			if !utf8.ValidString(text) || strings.Contains(text, "\x00") || strings.ContainsFunc(text, unprintable) {
				return
			}
		}
		check(t, before, after)
	})
}

// throughFlux writes a value into a file, and reads that as Flux does: with kustomize, which writes it again for
// envsubst if there is to be a substitution.
func throughFlux(t *testing.T, value string, substitute bool) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%q: %v", value, err)
		}
	}
	node := &yaml.Node{Kind: yaml.MappingNode}
	set(node, "ConfigMap", "kind")
	set(node, "a", "metadata", "name")
	set(node, value, "data", "value")
	file, err := encode(node)
	must(err)
	object, err := provider.NewDefaultDepProvider().GetResourceFactory().FromBytes(file)
	must(err)
	written, err := object.AsYAML()
	must(err)
	text := string(written)
	if substitute {
		text, err = envsubst.Eval(text, func(name string) (string, bool) { return "example.com", name == "DOMAIN" })
		must(err)
	}
	var read struct{ Data map[string]any }
	must(sigsyaml.Unmarshal([]byte(text), &read))
	got, isText := read.Data["value"].(string)
	if !isText {
		t.Fatalf("%q arrives as %#v", value, read.Data["value"])
	}
	return got
}

func FuzzYAML(f *testing.F) {
	fuzzText(f, func(t *testing.T, before, after string) {
		t.Helper()
		if got := throughFlux(t, before+after, false); got != before+after {
			t.Errorf("%q arrives as %q", before+after, got)
		}
	})
}

func FuzzFlux(f *testing.F) {
	fuzzText(f, func(t *testing.T, before, after string) {
		t.Helper()
		for marked, want := range map[string]string{
			before + mark{kind: variableMark, name: "DOMAIN"}.String() + after: before + "example.com" + after,
			before + after: before + after,
		} {
			if got := throughFlux(t, forFlux(marked, func(string) {}), true); got != want {
				t.Errorf("%q arrives as %q", want, got)
			}
		}
	})
}

// kustomize's refvar is a copy of the kubelet's expansion.
func FuzzKubelet(f *testing.F) {
	fuzzText(f, func(t *testing.T, before, after string) {
		t.Helper()
		const address = "$(A)$$"
		word := new(pod).forKubelet(before + mark{kind: podMark, name: nodeIP}.String() + after)
		got := refvar.DoReplacements(word, func(name string) any { return map[string]string{nodeIP: address}[name] })
		if want := before + address + after; got != want {
			t.Errorf("%q arrives as %q", want, got)
		}
	})
}
