package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/installers"
	"github.com/croft/croft/internal/check/model"
)

const databasePolicy = `-- clusters/test/policy.yaml --
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: tenants, namespace: data}
spec:
  podSelector: {matchLabels: {cluster: main}}
  ingress:
    - ports: [{port: 5432}]
      from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: whole}}
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: part}}
          podSelector: {matchLabels: {app: web}}
`

func TestAdmitsNamespace(t *testing.T) {
	repository, err := check.Build(t.Context(), parseFixture(databasePolicy).files, nil)
	if err != nil {
		t.Fatal(err)
	}
	n := model.New(repository, repository.Clusters[0], nil, installers.In(repository), nil).Network()
	for _, test := range []struct {
		cluster, from string
		port          int
		want          model.Verdict
	}{
		{"main", "whole", 5432, model.Surely},
		{"main", "part", 5432, model.Perhaps},
		{"main", "other", 5432, model.Never},
		{"main", "whole", 8000, model.Never},
		{"unselected", "other", 5432, model.Surely},
	} {
		got := n.AdmitsNamespace("", "data", map[string]string{"cluster": test.cluster}, test.port, test.from)
		if got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

const crowdedApp = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-%[1]d, namespace: apps}
spec:
  template:
    metadata: {labels: {app: app-%[1]d}}
    spec:
      containers: [{name: main, args: ["http://app-%[2]d"], ports: [{containerPort: 8080}]}]
---
apiVersion: v1
kind: Service
metadata: {name: app-%[1]d, namespace: apps}
spec: {selector: {app: app-%[1]d}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: app-%[1]d, namespace: apps}
spec:
  podSelector: {matchLabels: {app: app-%[1]d}}
  ingress: [{from: [{podSelector: {}}], ports: [{port: 8080}]}]
`

// One namespace with everything in it is the worst case for the indexes.
func BenchmarkACrowdedNamespace(b *testing.B) {
	for _, apps := range []int{300, 1200} {
		var text strings.Builder
		for i := range apps {
			if i%10 == 0 {
				fmt.Fprintf(&text, "-- clusters/test/part-%d.yaml --\n@kustomization part-%[1]d ./parts/%[1]d\n"+
					"-- parts/%[1]d/apps.yaml --\n", i)
			}
			fmt.Fprintf(&text, crowdedApp, i, (i+1)%apps)
		}
		files := parseFixture(text.String()).files
		b.Run(fmt.Sprint(apps), func(b *testing.B) {
			for b.Loop() {
				if _, err := check.Run(b.Context(), files, All, check.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
