package plan

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Resources is what a component may use, in Kubernetes' notation.
type Resources struct {
	Memory, CPU string
}

// Kubernetes returns a container's requests and limits. Memory is the limit, and a quarter of it is requested, since
// most programs idle far below their peak and a small node could not otherwise hold them all. CPU is only requested:
// a limit would slow a program down while the node has time to spare.
func (r Resources) Kubernetes() (requests, limits map[string]string) {
	memory := cmp.Or(r.Memory, "512Mi")
	limit := resource.MustParse(memory) // croft.yaml's amounts are checked as it is read
	quarter := fmt.Sprintf("%dMi", limit.Value()/4>>20)
	return map[string]string{"cpu": cmp.Or(r.CPU, "10m"), "memory": quarter}, map[string]string{"memory": memory}
}
