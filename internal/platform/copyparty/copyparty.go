// Package copyparty defines the file manager. It serves each remote at its root or, when there is none, one volume
// of its own. Administrators write and delete; the other groups that it admits read.
package copyparty

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const (
	name = "copyparty"
	// root is the folder of its own volume, or the one with the remotes in it.
	root = "/files"
)

//go:embed global.conf
var global plan.Text

// Define returns Copyparty.
func Define(s *spec.Spec) plan.Definition {
	volumes := []plan.Volume{{Name: "index", Size: "2Gi"}}
	mounts := []plan.Mount{{Volume: "index", Path: "/index"}}
	var shares plan.Text
	readers := readingGroups(s)
	var needs []plan.Role
	for _, remote := range slices.Sorted(maps.Keys(s.Remotes)) {
		if access := s.Remotes[remote].Files; access != spec.Hidden {
			volume := plan.Volume{Name: "remote-" + remote, Remote: remote, Whole: true}
			mount := plan.Mount{Volume: volume.Name, Path: root + "/" + remote, ReadOnly: access == spec.ReadOnly}
			needs = []plan.Role{plan.RemoteDriver}
			volumes, mounts = append(volumes, volume), append(mounts, mount)
			shares += share("/"+remote, mount, readers)
		}
	}
	if shares == "" {
		volume := plan.Volume{Name: "files", Size: "10Gi", Backup: true}
		mount := plan.Mount{Volume: volume.Name, Path: root}
		volumes, mounts = append(volumes, volume), append(mounts, mount)
		shares += share("/", mount, readers)
	}

	body := func(config plan.Text) plan.Body {
		return plan.Body{Workloads: []plan.Workload{{
			Program: plan.Program{Pin: "copyparty"},
			Args:    []plan.Text{"-c", "((files.copyparty.conf))"},
			Env:     map[string]plan.Text{"XDG_CONFIG_HOME": "((volumes.index))", "PYTHONUNBUFFERED": "1"},
			Mounts:  mounts,
			Files:   []plan.File{{Name: "copyparty.conf", Content: config}},
		}}}
	}
	local := func(*plan.Graph) (plan.Body, error) { return body(global + shares), nil }
	inCluster := func(g *plan.Graph) (plan.Body, error) {
		return body(global + thumbnailMemory(g.Component(name).Resources) + shares), nil
	}
	return plan.Definition{Local: local, Cluster: inCluster, Component: plan.Component{
		Name: name, Title: "Files", Summary: "Browse, upload and share files",
		Optional: true,
		Ports:    []plan.Port{{Name: "http", Number: 3923}},
		Route: &plan.Route{
			Host: "files", Exposure: plan.Internal, Port: "http", Login: plan.ProxyLogin,
			Proof: "((random.PROOF))",
		},
		Secrets:   []plan.Secret{plan.RandomSecret(name, "PROOF", plan.Token)},
		Volumes:   volumes,
		Needs:     needs,
		Health:    &plan.Endpoint{Port: "http", Path: "/?reset"},
		Resources: plan.Resources{Memory: "512Mi"},
	}}
}

// thumbnailMemory returns the setting that keeps thumbnailing inside the pod's limit. By itself Copyparty takes 60% of
// the node's free memory, so this gives it that share of the limit.
func thumbnailMemory(r plan.Resources) plan.Text {
	limit := resource.MustParse(r.Memory) // croft.yaml's amounts are checked as it is read
	gibibytes := 0.6 * float64(limit.Value()) / (1 << 30)
	return plan.Literal(fmt.Sprintf("  th-ram-max: %.2f\n", gibibytes))
}

// readingGroups lists the groups that it admits besides the administrators.
func readingGroups(s *spec.Spec) []string {
	admitted := spec.AdmittedGroups(&plan.Route{Groups: s.Components[name].Groups})
	return slices.DeleteFunc(admitted, func(group string) bool { return group == spec.Administrators })
}

// share returns the section that serves a volume at a path.
func share(path string, mount plan.Mount, readers []string) plan.Text {
	access := "    rwmd: @" + spec.Administrators + "\n"
	if mount.ReadOnly {
		access = "    r: @" + spec.Administrators + "\n"
	}
	for _, group := range readers {
		access += "    r: @" + group + "\n"
	}
	return plan.Literal("\n["+path+"]\n  ") + plan.Ref("volumes", mount.Volume) + plan.Literal("\n  accs:\n"+access)
}
