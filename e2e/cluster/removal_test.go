//go:build full

package cluster

import (
	"encoding/base64"
	"strings"
	"testing"

	"filippo.io/age"
)

func TestFullBootstrapChangesTheClustersKeyAfterARemoval(t *testing.T) {
	p, ctx := shared(t), t.Context()
	leaver, err := age.GenerateX25519Identity()
	must(t, err)
	for _, verb := range []string{"add", "remove"} {
		must(t, p.try(ctx, "operators", verb, leaver.Recipient().String()).shows(0))
	}
	must(t, p.try(ctx, "status").shows(1, "lacks the new key"))
	must(t, p.push(ctx, croftYAML))
	must(t, p.try(ctx, "bootstrap").shows(0, "former key is dropped", "The platform is ready."))

	key, err := p.secret(ctx, "cluster/age-key")
	must(t, err)
	held, err := p.Kubectl(ctx, "get", "secret", "sops-age", "--namespace=flux-system",
		`--output=jsonpath={.data.age\.agekey}`)
	must(t, err)
	must(t, differs(base64.StdEncoding.EncodeToString([]byte(key)), strings.TrimSpace(held)))
	must(t, p.converge(ctx))
}
