//go:build full

package rendered

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/croft/croft/e2e/lab"
	engine "github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/rules"
)

func TestFullCheckAgreesWithTheAPIServer(t *testing.T) {
	s, _ := startBareAPIServer(t)
	t.Run("on what is valid", s.agreesOnValidity)
	t.Run("on Pod Security", s.agreesOnPodSecurity)
}

// mistakes are edits of the specimens, each from a text to another, that the generic changes do not make.
var mistakes = [][2]string{
	{"labels: {app: shop, tier: front}", "labels: {app: store, tier: front}"},
	{"operator: In, values: [front]", "operator: NotIn, values: [front]"},
	{"{name: root, mountPath", "{name: host, mountPath"},
	{"- metadata: {name: data}", "- metadata: {name: state}"},
	{"{name: data, mountPath: /data}", "{name: data, mountPath: /etc/shop.conf}"},
	{"30 3 * * *", "30 3 * *"},
	{"30 3 * * *", "0 30 3 * * *"},
	{"30 3 * * *", "30 24 * * *"},
	{"30 3 * * *", "30 3 * * 7"},
	{"30 3 * * *", "CRON_TZ=UTC 30 3 * * *"},
	{"30 3 * * *", "TZ=UTC"},
	{"Europe/Paris", "Europe/Pariss"},
	{"Europe/Paris", "Local"},
	{"name: nightly", "name: " + strings.Repeat("n", 53)},
	{"name: placed", "name: " + strings.Repeat("p", 64)},
	{"{name: store, namespace", "{name: the.store, namespace"},
	{"{name: http, containerPort", "{name: http-and-metrics, containerPort"},
	{"allowPrivilegeEscalation: true", "allowPrivilegeEscalation: false"},
	{"memory: 64Mi", "memory: 1Gi"},
	{"memory: 64Mi", "mem: 64Mi"},
	{"restartPolicy: OnFailure", "restartPolicy: Always"},
	{"      restartPolicy: Always", "      restartPolicy: Never"},
	{"type: RollingUpdate, rollingUpdate: {maxSurge: 25%", "type: Recreate, rollingUpdate: {maxSurge: 25%"},
	{"{name: MODE, value: fast}", "{name: MODE, value: fast, valueFrom: {fieldRef: {fieldPath: metadata.name}}}"},
	{"{tcpSocket: {port: 8080},", "{tcpSocket: {port: 8080}, exec: {command: [ready]},"},
	{"emptyDir: {sizeLimit: 1Gi}", "emptyDir: {}, secret: {secretName: login}"},
	{"defaultMode: 420", "defaultMode: 644"},
	{"type: LoadBalancer", "type: ClusterIP"},
	{"{clusterIP: None,", "{clusterIP: None, type: NodePort,"},
	{"host: shop.example.org", "host: 192.0.2.1"},
	{"path: /cart", "path: /cart/.."},
	{"except: [10.1.0.0/16]", "except: [192.168.0.0/16]"},
	{"{minAvailable: 50%,", "{minAvailable: 50%, maxUnavailable: 1,"},
	{"{kind: ClusterRole, name: scraper}", "{kind: Role, name: scraper}"},
}

// variants are edits that leave a specimen valid.
var variants = [][2]string{
	{"30 3 * * *", `"@daily"`},
	{"30 3 * * *", `"*/5 1-3 ? JAN MON-FRI"`},
	{"name: nightly", "name: " + strings.Repeat("n", 52)},
	{"{name: MODE,", "{name: app.mode-1,"},
	{"fieldPath: spec.nodeName", `fieldPath: "metadata.labels['app']"`},
	{"example.org/owner", "Example.org/Owner"},
	{"memory: 64Mi", "memory: 0.125Gi"},
	{"{name: dns, containerPort: 53, hostPort: 53}", "{name: dns, containerPort: 8080, protocol: UDP}"},
	{"emptyDir: {sizeLimit: 1Gi}", "emptyDir: null"},
	{"{name: shop, namespace: web}\nspec: {minAvailable", "{name: Shop_1, namespace: web}\nspec: {minAvailable"},
	{"db.example.org", "db.example.org."},
}

// mayBeLeftOut lists the required fields that croft does not ask for.
var mayBeLeftOut = []string{
	"PersistentVolume/disk.spec",                                  // it then looks like a change to one that exists
	"HorizontalPodAutoscaler/shop.spec.scaleTargetRef.apiVersion", // older versions accept that
}

func (s apiServer) agreesOnValidity(t *testing.T) {
	const namespace = `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "web"}}`
	s.makeNamespace(t, namespace, "web")
	text, err := os.ReadFile("testdata/specimens.yaml")
	check(t, err)
	specimens := strings.Split(string(text), "---\n")
	valid, mutants := edited(t, specimens, variants), edited(t, specimens, mistakes)
	for _, specimen := range specimens {
		o := unstructured.Unstructured{Object: fromYAML(t, specimen)}
		valid = append(valid, mutant{"unchanged", o.GetKind() + "/" + o.GetName(), o.Object})
		mutants = append(mutants, mutantsOfObject(o)...)
	}
	verdicts := s.judge(t, namespace, valid)
	if len(verdicts) != len(valid) {
		t.Errorf("only %d of %d valid objects were built", len(verdicts), len(valid))
	}
	for _, v := range verdicts {
		if v.refusal != nil || v.findings != nil {
			t.Errorf("%s should be valid: the API server says %v, and croft %v", v.mutant, v.refusal, v.findings)
		}
	}
	var refused, caught int
	for _, v := range s.judge(t, namespace, mutants) {
		lacksRequired := v.change == deleted && !slices.Contains(mayBeLeftOut, v.path)
		isLongName := v.change == lengthened && strings.HasSuffix(v.path, ".name")
		switch {
		case v.refusal == nil && v.findings != nil:
			t.Errorf("false alarm: %s: %v", v.mutant, v.findings)
		case v.refusal == nil && v.change == mistaken:
			t.Errorf("the API server accepts %s", v.mutant)
		case v.refusal == nil:
		case v.findings != nil:
			refused, caught = refused+1, caught+1
		case lacksRequired || isLongName || v.change == mistaken:
			t.Errorf("missed: %s: %v", v.mutant, v.refusal)
		default:
			refused++
			t.Logf("not caught: %s: %.400v", v.mutant, v.refusal)
		}
	}
	t.Logf("of %d mutants the API server refuses %d, and croft %d of those", len(mutants), refused, caught)
	if caught*100 <= refused*95 {
		t.Error("croft should catch more than 95% of the refusals")
	}
}

const restrictedPod = `apiVersion: v1
kind: Pod
metadata: {name: strict, namespace: LEVEL}
spec:
  hostNetwork: false
  hostPID: false
  hostIPC: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile: {type: RuntimeDefault}
    sysctls: [{name: net.ipv4.ping_group_range, value: "0 0"}]
  initContainers:
    - {name: first, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
  containers:
    - name: main
      image: a
      ports: [{containerPort: 80, hostPort: 0}]
      securityContext:
        allowPrivilegeEscalation: false
        runAsNonRoot: true
        capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
  volumes: [{name: scratch, emptyDir: {}}]
`

var loosenings = [][2]string{
	{"emptyDir: {}", "hostPath: {path: /proc}"},
	{"emptyDir: {}", "nfs: {server: nas, path: /share}"},
	{"type: RuntimeDefault", "type: Unconfined"},
	{"net.ipv4.ping_group_range", "net.core.somaxconn"},
	{"NET_BIND_SERVICE", "CHOWN"},
	{"NET_BIND_SERVICE", "NET_ADMIN"},
	{"{allowPrivilegeEscalation: false,", "{privileged: true,"},
	{"runAsUser: 1000", "seLinuxOptions: {type: spc_t}"},
	{"runAsUser: 1000", "appArmorProfile: {type: Unconfined}"},
	{"LEVEL}", "LEVEL, annotations: {container.apparmor.security.beta.kubernetes.io/main: unconfined}}"},
}

func (s apiServer) agreesOnPodSecurity(t *testing.T) {
	// The first version of restricted asks less than the latest.
	for _, standard := range []string{"baseline latest", "restricted latest", "restricted v1.0"} {
		level, version, _ := strings.Cut(standard, " ")
		name := level + "-" + strings.ReplaceAll(version, ".", "-")
		namespace := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": %q, "labels": {
			"pod-security.kubernetes.io/enforce": %q, "pod-security.kubernetes.io/enforce-version": %q}}}`,
			name, level, version)
		s.makeNamespace(t, namespace, name)
		mutants := append(edited(t, []string{restrictedPod}, loosenings),
			mutantsOfObject(unstructured.Unstructured{Object: fromYAML(t, restrictedPod)})...)
		for i, m := range mutants {
			o := unstructured.Unstructured{Object: runtime.DeepCopyJSON(m.data.(map[string]any))}
			o.SetNamespace(name)
			mutants[i].data = o.Object
		}
		refused := 0
		for _, v := range s.judge(t, namespace, mutants) {
			forbidden := mentions(v.refusal, "violates PodSecurity")
			if v.refusal != nil && !forbidden {
				continue // An invalid pod does not get as far.
			}
			if forbidden {
				refused++
			}
			isOfTheRule := func(finding string) bool { return strings.HasPrefix(finding, "pod-security") }
			if forbidden != slices.ContainsFunc(v.findings, isOfTheRule) {
				t.Errorf("%s: %s: the API server says %v, and croft %v", standard, v.mutant, v.refusal, v.findings)
			}
		}
		t.Logf("%s refuses %d of %d pods", standard, refused, len(mutants))
		if refused == 0 {
			t.Errorf("%s refuses nothing", standard)
		}
	}
}

// makeNamespace also makes the account without which no pod is admitted, and waits for the API server's caches.
func (s apiServer) makeNamespace(t *testing.T, manifest, name string) {
	t.Helper()
	const object = `{"apiVersion": "v1", "kind": %q, "metadata": {"name": "default", "namespace": %q}%s}`
	for _, text := range []string{manifest, fmt.Sprintf(object, "ServiceAccount", name, "")} {
		_, err := s.apply(t.Context(), parsed(t, []byte(text)), false)
		check(t, err)
	}
	pod := parsed(t, fmt.Appendf(nil, object, "Pod", name, `, "spec": {"containers": [{"name": "a", "image": "a"}]}`))
	check(t, lab.Await(t.Context(), patience, func(ctx context.Context) error {
		if _, err := s.apply(ctx, pod, true); !mentions(err, "violates PodSecurity") {
			return err
		}
		return nil
	}))
}

func fromYAML(t *testing.T, text string) map[string]any {
	t.Helper()
	var data map[string]any
	check(t, yaml.Unmarshal([]byte(text), &data))
	return data
}

// edited makes each edit in the last of some documents that has its text.
func edited(t *testing.T, documents []string, edits [][2]string) []mutant {
	t.Helper()
	var found []mutant
	for _, edit := range edits {
		var with string
		for _, document := range documents {
			if strings.Contains(document, edit[0]) {
				with = strings.Replace(document, edit[0], edit[1], 1)
			}
		}
		if with == "" {
			t.Fatalf("no document has %q", edit[0])
		}
		found = append(found, mutant{mistaken, edit[1], fromYAML(t, with)})
	}
	return found
}

// mutantsOfObject leaves out the mutants that have no address at the API server.
func mutantsOfObject(o unstructured.Unstructured) []mutant {
	return slices.DeleteFunc(fieldMutantsOf(o.GetKind()+"/"+o.GetName(), o.Object), func(m mutant) bool {
		changed := unstructured.Unstructured{Object: m.data.(map[string]any)}
		sameKind := changed.GroupVersionKind() == o.GroupVersionKind()
		return !sameKind || changed.GetNamespace() != o.GetNamespace() || changed.GetName() == ""
	})
}

// A verdict has what the API server and croft say of a mutant. One with an unknown value counts as accepted.
type verdict struct {
	mutant
	refusal  error
	findings []string
}

// judge leaves out the mutants that kustomize cannot build.
func (s apiServer) judge(t *testing.T, namespace string, mutants []mutant) []*verdict {
	t.Helper()
	verdicts := make([]*verdict, len(mutants))
	var group errgroup.Group
	group.SetLimit(2) // as many connections as the client keeps
	for i, m := range mutants {
		sent := asFluxSends(t, m)
		group.Go(func() error {
			findings, err := errorsIn(t.Context(), namespace, m)
			if errors.Is(err, errNotBuilt) {
				return nil
			}
			verdicts[i] = &verdict{mutant: m, findings: findings}
			if m.change != madeUnknown {
				_, verdicts[i].refusal = s.apply(t.Context(), sent, true)
			}
			return err
		})
	}
	check(t, group.Wait())
	return slices.DeleteFunc(verdicts, func(v *verdict) bool { return v == nil })
}

// asFluxSends passes an object through its Go type, which drops unknown fields. Flux does so for all but roles.
func asFluxSends(t *testing.T, m mutant) *object {
	t.Helper()
	o := unstructured.Unstructured{Object: m.data.(map[string]any)}
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	check(t, err)
	converter := runtime.DefaultUnstructuredConverter
	if !strings.HasSuffix(o.GetKind(), "Role") && converter.FromUnstructured(o.Object, typed) == nil {
		o.Object, err = converter.ToUnstructured(typed)
		check(t, err)
		delete(o.Object, "status")
	}
	sent := new(object)
	sent.APIVersion, sent.Kind = o.GetAPIVersion(), o.GetKind()
	sent.Namespace, sent.Name = o.GetNamespace(), o.GetName()
	sent.json, err = json.Marshal(o.Object)
	check(t, err)
	return sent
}

const oracleRoot = `{"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization",
"metadata": {"name": "flux-system", "namespace": "flux-system"},
"spec": {"interval": "1h", "path": "./apps", "prune": true,
"sourceRef": {"kind": "GitRepository", "name": "flux-system"},
"postBuild": {"substituteFrom": [{"kind": "Secret", "name": "outside-git"}]}}}`

var errNotBuilt = errors.New("kustomize refuses it")

// errorsIn checks a repository of a namespace and a mutant.
func errorsIn(ctx context.Context, namespace string, m mutant) ([]string, error) {
	text, err := json.Marshal(m.data)
	if err != nil {
		return nil, err
	}
	repository := fstest.MapFS{
		"root.yaml":           {Data: []byte(oracleRoot)},
		"apps/namespace.yaml": {Data: []byte(namespace)},
		"apps/object.yaml":    {Data: text},
	}
	chosen := slices.DeleteFunc(slices.Clone(rules.All), func(rule *engine.Rule) bool {
		return !slices.Contains([]string{"build-failed", "schema-invalid", "pod-security"}, rule.Name)
	})
	report, err := engine.Run(ctx, repository, chosen, engine.Options{Entries: []string{"root.yaml"}})
	if err != nil {
		return nil, err
	}
	var findings []string
	for _, finding := range report.Findings {
		if finding.Rule == "build-failed" {
			return nil, errNotBuilt
		}
		if finding.Severity == engine.Error {
			findings = append(findings, finding.Rule+": "+finding.Message)
		}
	}
	return findings, nil
}
