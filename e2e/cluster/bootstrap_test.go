//go:build full

package cluster

import (
	"context"
	_ "embed"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/e2e/lab"
)

//go:embed testdata/source.yaml
var source string

// bootstrap installs Flux, gives it the two keys that the repository cannot hold, and points it at the repository.
func (p *platform) bootstrap(ctx context.Context) error {
	if err := p.InstallFlux(ctx); err != nil {
		return err
	}
	ageKey, err := p.secret(ctx, "cluster/age-key")
	if err != nil {
		return err
	}
	deployKey, identity, err := lab.NewSSHKey()
	if err != nil {
		return err
	}
	p.AddDeployKey(deployKey.PublicKey())
	for name, data := range map[string]map[string]string{
		"sops-age":    {"age.agekey": ageKey},
		"flux-system": {"identity": string(identity), "known_hosts": p.KnownHosts()},
	} {
		secret := corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: data}
		if err := p.Create(ctx, "/api/v1/namespaces/flux-system/secrets", secret); err != nil {
			return err
		}
	}
	_, err = p.run(ctx, source, "kubectl", "apply", "--server-side", "--filename=-", "--filename=flux/sync.yaml")
	return err
}

func TestFullEveryKustomizationInTheTreeIsReady(t *testing.T) {
	p := shared(t)
	definition := regexp.MustCompile(`kind: Kustomization\nmetadata:\n  name: (\S+)`)
	var rendered []string
	must(t, filepath.WalkDir(p.checkout, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		text, err := os.ReadFile(path)
		for _, match := range definition.FindAllStringSubmatch(string(text), -1) {
			rendered = append(rendered, match[1])
		}
		return err
	}))
	slices.Sort(rendered)

	must(t, p.converge(t.Context()))
	all, err := p.kustomizations(t.Context())
	must(t, err)
	var ready []string
	for _, k := range all {
		ready = append(ready, k.Metadata.Name)
	}
	slices.Sort(ready)
	must(t, differs(rendered, ready))
}
