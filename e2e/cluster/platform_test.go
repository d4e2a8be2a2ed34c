//go:build full

package cluster

import (
	"context"
	"crypto/x509"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/e2e/backups"
	"github.com/croft/croft/e2e/lab"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/programs"
)

//go:embed testdata/croft.yaml
var otherApps string

var croftYAML = otherApps + backups.App + "    image: lab.test/echo:1.0\n    node: gate\n"

const (
	repository = "ssh://git@" + lab.GitHost + "/ops/home.git"
	// typed is in croft.yaml several times, and is also the secret TYPED. Each layer would expand some part of it.
	typed = "$X ${X} $$ $(X) $$(X) ${} {{ x }}"
	// rollout is how long the cluster may take to follow a commit.
	rollout = 10 * time.Minute

	bucketKeyID, bucketKey = "the-lab", "a/secret+key"
)

// A platform is an operator's checkout, and the cluster that follows it.
type platform struct {
	*lab.Lab
	checkout string
	croft    string // the executable
	cache    string // croft's programs
	roots    *x509.CertPool
	// altered is set by a test that leaves another croft.yaml deployed.
	altered bool
}

// newCheckout makes a checkout of a name, with a croft.yaml and the secrets that it is supplied.
func newCheckout(ctx context.Context, l *lab.Lab, name, config string, supplied map[string]string) (*platform, error) {
	croft, croftErr := builtCroft()
	cache, cacheErr := programs.DefaultDir()
	if err := errors.Join(croftErr, cacheErr); err != nil {
		return nil, err
	}
	p := &platform{
		Lab:      l,
		checkout: filepath.Join(operatorDir, name),
		croft:    croft,
		cache:    cache,
		roots:    x509.NewCertPool(),
	}
	if err := os.Mkdir(p.checkout, 0o755); err != nil {
		return nil, err
	}
	return p, p.initialise(ctx, config, supplied)
}

// newPlatform is newCheckout, and pushes the result.
func newPlatform(ctx context.Context, l *lab.Lab, name, config string, supplied map[string]string) (*platform, error) {
	p, err := newCheckout(ctx, l, name, config, supplied)
	if err != nil {
		return nil, err
	}
	if err := p.push(ctx, config); err != nil {
		return nil, err
	}
	ca, err := p.secret(ctx, "ca/certificate")
	if err != nil {
		return nil, err
	}
	p.roots.AppendCertsFromPEM([]byte(ca))
	return p, nil
}

// deploy goes from an empty folder and an empty cluster to a converged platform.
func deploy(ctx context.Context, l *lab.Lab) (*platform, error) {
	supplied := map[string]string{"TYPED": typed, "BUCKET_KEY_ID": bucketKeyID, "BUCKET_KEY": bucketKey}
	p, err := newPlatform(ctx, l, "checkout", croftYAML, supplied)
	if err != nil {
		return nil, err
	}
	// The first bootstrap gets no help, to show that the tree becomes ready by itself and how long that takes.
	if err := p.install(ctx); err != nil {
		return nil, err
	}
	l.SkipRetryDelays()
	return p, nil
}

func bucket() string { return filepath.Join(operatorDir, "buckets", "home") }

// install brings what has been pushed onto an empty cluster.
func (p *platform) install(ctx context.Context) error {
	if err := p.ServeBucket(ctx, bucket(), bucketKeyID, bucketKey); err != nil {
		return err
	}
	if err := p.prepareNodes(ctx); err != nil {
		return err
	}
	return p.bootstrap(ctx, "https://home.in.example.com\n")
}

// prepareNodes takes those steps of the hosts' script that depend on the ports in croft.yaml.
func (p *platform) prepareNodes(ctx context.Context) error {
	const script = `cd "$0"
		bash install.sh firewall | nft --file /dev/stdin
		[ ! -e sysctl.conf ] || sysctl --quiet --load ./sysctl.conf`
	for _, node := range p.Nodes() {
		folder := filepath.Join(p.checkout, "hosts", node.Name)
		if _, err := node.Run(ctx, "bash", "-eo", "pipefail", "-c", script, folder); err != nil {
			return err
		}
	}
	return nil
}

// inCheckout returns a command for the workstation.
func (p *platform) inCheckout(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := p.Workstation.Command(ctx, name, args...)
	cmd.Dir = p.checkout
	cmd.Env = append(cmd.Env, "CROFT_CACHE="+p.cache, "SOPS_AGE_KEY_FILE="+filepath.Join(operatorDir, "age.key"))
	return cmd
}

func (p *platform) run(ctx context.Context, input, name string, args ...string) (string, error) {
	cmd := p.inCheckout(ctx, name, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := lab.Output(cmd)
	if err != nil {
		err = fmt.Errorf("%s %s: %w", filepath.Base(name), strings.Join(args, " "), err)
	}
	return strings.TrimSuffix(out, "\n"), err
}

func (p *platform) runAll(ctx context.Context, commands ...[]string) error {
	for _, command := range commands {
		if _, err := p.run(ctx, "", command[0], command[1:]...); err != nil {
			return err
		}
	}
	return nil
}

func (p *platform) secret(ctx context.Context, name string) (string, error) {
	return p.run(ctx, "", p.croft, "secrets", "get", name, "--cluster")
}

func (p *platform) write(config string) error {
	return os.WriteFile(filepath.Join(p.checkout, "croft.yaml"), []byte(config), 0o644)
}

func (p *platform) initialise(ctx context.Context, config string, supplied map[string]string) error {
	err := p.runAll(ctx,
		[]string{"git", "init"},
		[]string{"git", "remote", "add", "origin", repository},
		[]string{p.croft, "init"})
	if err != nil {
		return err
	}
	if err := p.write(config); err != nil {
		return err
	}
	for name, value := range supplied {
		if _, err := p.run(ctx, value, p.croft, "secrets", "set", name, "--cluster"); err != nil {
			return err
		}
	}
	return nil
}

// push is all that an operator does to change the platform.
func (p *platform) push(ctx context.Context, config string) error {
	if err := p.write(config); err != nil {
		return err
	}
	return p.runAll(ctx,
		[]string{p.croft, "render"},
		[]string{"git", "add", "."},
		[]string{"git", "commit", "--message", "Change the platform"},
		[]string{"git", "push", "origin", "main"})
}

// fetchNow tells Flux to fetch at once, as a webhook would.
func (p *platform) fetchNow(ctx context.Context) error {
	_, err := p.Kubectl(ctx, "annotate", "--overwrite", "--namespace=flux-system", "gitrepository/flux-system",
		"reconcile.fluxcd.io/requestedAt="+time.Now().Format(time.RFC3339Nano))
	return err
}

// change pushes a new croft.yaml and waits for the cluster to follow.
func (p *platform) change(ctx context.Context, config string) error {
	if err := p.push(ctx, config); err != nil {
		return err
	}
	if err := p.fetchNow(ctx); err != nil {
		return err
	}
	return p.converge(ctx)
}

type kustomization struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		SourceRef struct{ Name string }
	}
	Status struct {
		ObservedGeneration  int64
		LastAppliedRevision string
		Conditions          []metav1.Condition
	}
}

func (p *platform) kustomizations(ctx context.Context) ([]kustomization, error) {
	return lab.List[kustomization](ctx, p.Lab, "/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations")
}

// converge waits until every Kustomization is Ready with the checkout's commit.
func (p *platform) converge(ctx context.Context) error {
	commit, err := p.run(ctx, "", "git", "rev-parse", "HEAD")
	if err != nil {
		return err
	}
	err = lab.Await(ctx, rollout, func(ctx context.Context) error {
		all, err := p.kustomizations(ctx)
		errs := []error{err}
		for _, k := range all {
			errs = append(errs, k.readyAt(commit))
		}
		return errors.Join(errs...)
	})
	if err != nil {
		pods, podsErr := p.Kubectl(ctx, "get", "pods", "--all-namespaces", "--output=wide")
		return errors.Join(err, podsErr, errors.New(pods))
	}
	return nil
}

func (k kustomization) readyAt(commit string) error {
	ready := meta.FindStatusCondition(k.Status.Conditions, "Ready")
	switch {
	case ready != nil && ready.Status != metav1.ConditionTrue:
		return fmt.Errorf("%s: %s", k.Metadata.Name, ready.Message)
	case ready == nil || k.Status.ObservedGeneration != k.Metadata.Generation:
		return fmt.Errorf("%s: not reconciled yet", k.Metadata.Name)
	case k.Spec.SourceRef.Name == "flux-system" && !strings.HasSuffix(k.Status.LastAppliedRevision, commit):
		return fmt.Errorf("%s: still at %s", k.Metadata.Name, k.Status.LastAppliedRevision)
	}
	return nil
}

// pods returns the pods that are running and not being deleted. It leaves out the pods of backups and jobs.
func (p *platform) pods(ctx context.Context) ([]corev1.Pod, error) {
	const selectors = "fieldSelector=status.phase=Running&labelSelector=!k8upjob,!croft/backup-helper,!" + kube.JobLabel
	all, err := lab.List[corev1.Pod](ctx, p.Lab, "/api/v1/pods?"+selectors)
	return slices.DeleteFunc(all, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }), err
}

// psql runs a statement through the network, with the credentials of a tenant.
func (p *platform) psql(ctx context.Context, tenant, database, statement string) (string, error) {
	secret, err := lab.Get[corev1.Secret](ctx, p.Lab, "/api/v1/namespaces/postgres/secrets/tenant-"+tenant)
	if err != nil {
		return "", err
	}
	user, password := secret.Data["username"], secret.Data["password"]
	url := fmt.Sprintf("postgres://%s:%s@postgres-rw.postgres/%s", user, password, database)
	out, err := p.Exec(ctx, "postgres", "postgres-1",
		"psql", "--no-align", "--tuples-only", "--command", statement, url)
	return strings.TrimSpace(out), err
}
