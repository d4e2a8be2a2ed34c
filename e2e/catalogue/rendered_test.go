package catalogue

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/rules"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
	"github.com/croft/croft/internal/tree/checkout"
)

// rendered is a project after a render.
type rendered struct {
	*testing.T
	repo.Repository
	Spec   *spec.Spec
	values secrets.Values
	// files is the tree again, with Secrets that are not encrypted.
	files []checkout.File
}

type unencrypted struct{ tree.Vault }

func (unencrypted) Seal(manifest []byte) ([]byte, error) { return manifest, nil }

// render demands that a project needs no secret to be set, and that its tree is clean and shows no secret.
func render(t *testing.T, dir string) rendered {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	for _, variable := range []string{"SOPS_AGE_KEY", "SOPS_AGE_KEY_FILE", "SOPS_AGE_KEY_CMD"} {
		t.Setenv(variable, "") // restores it afterwards
		os.Unsetenv(variable)
	}
	r := rendered{T: t, Repository: repo.Repository{Dir: dir, Croft: "croft"}}

	var err error
	r.Spec, err = spec.Load(r.Dir, platform.Check, platform.CheckCluster)
	r.must(err)
	planned, err := platform.Production(r.Spec).Plan(plan.Cluster)
	r.must(err)
	r.Cluster = repo.Describe(planned)
	_, err = sopsfile.Init(r.Dir)
	r.must(err)
	_, err = r.Render(checkout.Options{Verify: func(files fs.FS) error {
		result, err := check.Run(t.Context(), files, rules.All, check.Options{})
		if err == nil && result.Fails(check.Warning) {
			err = fmt.Errorf("croft check finds: %+v", result.Findings)
		}
		return err
	}})
	r.must(err)

	store, err := sopsfile.Open(r.Dir)
	r.must(err)
	r.values, err = store.Load()
	r.must(err)
	r.files, err = r.Files(unencrypted{store}, nil)
	r.must(err)
	r.noSecretInTheClear()
	return r
}

func (r rendered) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rendered) equal(what string, got, want any) {
	r.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (r rendered) contains(what, text, want string) {
	r.Helper()
	if !strings.Contains(text, want) {
		r.Errorf("%s: no %q in:\n%s", what, want, text)
	}
}

func appFile(app, name string) string { return "nodes/core.k8s/" + app + "/app/" + name + ".yaml" }

func (r rendered) read(path string) string {
	r.Helper()
	content, err := os.ReadFile(filepath.Join(r.Dir, path))
	r.must(err)
	return string(content)
}

// decode undoes the escaping for Flux, and leaves its variables as they are.
func (r rendered) decode(path string, into any) {
	r.Helper()
	r.must(yaml.Unmarshal([]byte(strings.ReplaceAll(r.read(path), "$$", "$")), into))
}

func (r rendered) secret(path string) map[string]string {
	r.Helper()
	r.contains(path, r.read(path), "ENC[AES256_GCM")
	i := slices.IndexFunc(r.files, func(f checkout.File) bool { return f.Path == path })
	plain, err := r.files[i].Seal()
	r.must(err)
	var secret corev1.Secret
	r.must(yaml.Unmarshal(plain, &secret))
	return secret.StringData
}

func (r rendered) noSecretInTheClear() {
	r.must(fs.WalkDir(os.DirFS(r.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		// Git ignores the nodes' private values.
		if err != nil || entry.IsDir() || strings.Contains(path, "/private/") {
			return err
		}
		content := r.read(path)
		for name, value := range r.values {
			if strings.Contains(content, value) {
				r.Errorf("%s holds %s", path, name)
			}
		}
		return nil
	}))
}

func (r rendered) pod(app string) corev1.PodSpec { return r.podOf(app, app) }

func (r rendered) podOf(app, name string) corev1.PodSpec {
	r.Helper()
	var deployment appsv1.Deployment
	r.decode(appFile(app, "deployment-"+name), &deployment)
	return deployment.Spec.Template.Spec
}

func (r rendered) service(app, name string) corev1.ServiceSpec {
	r.Helper()
	var service corev1.Service
	r.decode(appFile(app, "service-"+name), &service)
	return service.Spec
}

func (r rendered) hasEnv(container corev1.Container, want map[string]string) {
	r.Helper()
	got := map[string]string{}
	for _, variable := range container.Env {
		if want[variable.Name] == "" {
			continue
		}
		got[variable.Name] = variable.Value
		if variable.ValueFrom != nil {
			from := variable.ValueFrom.SecretKeyRef
			got[variable.Name] = r.secret(appFile(from.Name, "secret-"+from.Name+".sops"))[from.Key]
		}
	}
	r.equal("the environment of "+container.Name, got, want)
}

type route struct {
	Host  string
	Port  int32
	Login bool
}

func (r rendered) route(app, class string) route {
	r.Helper()
	var ingress networkingv1.Ingress
	r.decode(appFile(app, "ingress-"+app+"-"+class), &ingress)
	rule := ingress.Spec.Rules[0]
	return route{
		Host: rule.Host, Port: rule.HTTP.Paths[0].Backend.Service.Port.Number,
		Login: strings.Contains(ingress.Annotations["traefik.ingress.kubernetes.io/router.middlewares"], "auth-sso"),
	}
}

func (r rendered) callbacks(app string) []string { return r.Plan.Component(app).Client.Callbacks }
