package tree

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/tree/checkout"
)

// An entry is one key of a Secret or a ConfigMap. Its value may hold marks.
type entry struct {
	key, value string
}

// A stageSecret is a Secret that a stage brings, encrypted or through an operator.
type stageSecret struct {
	plan.SecretObject
	entries []entry
	// reload is the annotation that its readers need, if any. See [Arrival].
	reload string
	// substituted is set if its values are placeholders, which Flux replaces with base64.
	substituted bool
}

func (s stageSecret) file() string { return "secret-" + s.Name + ".sops.yaml" }

// manifest writes the Secret with each value passed through value.
func (s stageSecret) manifest(value func(string) (string, error)) ([]byte, error) {
	object := plan.Object{APIVersion: "v1", Kind: "Secret", Namespace: s.Namespace, Name: s.Name, Labels: s.Labels}
	if !s.substituted {
		// Flux substitutes after it decrypts. The values are complete already, and may hold any dollar.
		object.Annotations = map[string]string{substituteMarker: "disabled"}
	}
	text, err := object.JSON()
	if err != nil {
		return nil, err
	}
	node, err := parseObject(string(text))
	if err != nil {
		return nil, err
	}
	set(node, cmp.Or(s.Type, "Opaque"), "type")
	for _, e := range s.entries {
		filled, err := value(e.value)
		if err != nil {
			return nil, err
		}
		switch {
		case s.substituted:
			set(node, filled, "data", e.key)
		case strings.ContainsFunc(filled, unprintable):
			set(node, base64.StdEncoding.EncodeToString([]byte(filled)), "data", e.key)
		default:
			set(node, filled, "stringData", e.key)
		}
	}
	return encode(node)
}

// outline is the Secret without its values.
func (s stageSecret) outline() ([]byte, error) {
	return s.manifest(func(string) (string, error) { return "(encrypted)", nil })
}

func (r *renderer) seal(path string, s stageSecret) checkout.File {
	outline, err := s.outline()
	r.fail(err)
	inputs := sha256.Sum256([]byte(string(outline) + r.checksum(s.entries) + strings.Join(r.vault.Recipients(), " ")))
	encrypt := func() ([]byte, error) {
		values, err := r.values()
		if err != nil {
			return nil, err
		}
		plain, err := s.manifest(func(text string) (string, error) { return r.reveal(text, values) })
		if err != nil {
			return nil, err
		}
		return r.vault.Seal(plain)
	}
	return checkout.File{
		Path: path, Content: outline, Inputs: fmt.Sprintf("%.12x", inputs), Seal: encrypt, Entries: s.secretEntries(),
	}
}
