package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/prose"
)

// dependenciesOf returns what a Kustomization or a release depends on.
func dependenciesOf(o *fluxbuild.Object) []fluxbuild.ID {
	var ids []fluxbuild.ID
	for _, dependency := range o.Select("spec.dependsOn.*") {
		ids = append(ids, o.Refer(o.Type, dependency))
	}
	return ids
}

// childrenOf returns the Kustomizations and the releases that one applies, other than itself.
func childrenOf(c *fluxbuild.Cluster, k *fluxbuild.Kustomization) []*fluxbuild.Object {
	var children []*fluxbuild.Object
	for _, o := range k.Objects {
		isChild := o.Type == fluxbuild.KustomizationType && c.Kustomization(o.ID).Parent == k
		if isChild || o.Type == fluxbuild.HelmReleaseType {
			children = append(children, o)
		}
	}
	return children
}

func label(id fluxbuild.ID) string { return prose.OneLine(fluxbuild.Readable(id.String())) }

// GraphText writes each cluster as a tree of what applies what, with each one's dependencies.
func GraphText(w io.Writer, r *fluxbuild.Repository) error {
	var out strings.Builder
	for i, c := range r.Clusters {
		// A further root may have the name of the first, so k is not looked up.
		var write func(o *fluxbuild.Object, k *fluxbuild.Kustomization, indent string)
		write = func(o *fluxbuild.Object, k *fluxbuild.Kustomization, indent string) {
			var after []string
			for _, id := range dependenciesOf(o) {
				name := strings.TrimPrefix(id.Namespace+"/"+id.Name, o.Namespace+"/")
				after = append(after, prose.OneLine(fluxbuild.Readable(name)))
			}
			out.WriteString(indent + label(o.ID))
			if len(after) > 0 {
				out.WriteString(", after " + strings.Join(after, ", "))
			}
			if k != nil && !k.Complete {
				out.WriteString(" (not built in full)")
			}
			out.WriteString("\n")
			if k != nil {
				for _, child := range childrenOf(c, k) {
					write(child, c.Kustomization(child.ID), indent+"  ")
				}
			}
		}
		if i > 0 {
			out.WriteString("\n")
		}
		out.WriteString(prose.OneLine(c.Entry) + "\n")
		write(c.Root().Object, c.Root(), "  ")
		for _, root := range c.FurtherRoots() {
			write(root.Object, root, "  ")
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

var mermaidEscapes = strings.NewReplacer(
	"#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "&", "#amp;", "`", "#96;",
)

// GraphMermaid draws an arrow to each dependency, and a dotted one to what applies each.
func GraphMermaid(w io.Writer, r *fluxbuild.Repository) error {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	for i, c := range r.Clusters {
		fmt.Fprintf(&out, "  subgraph c%d[\"%s\"]\n", i, mermaidEscapes.Replace(prose.OneLine(c.Entry)))
		names := map[fluxbuild.ID]string{}
		node := func(id fluxbuild.ID) string {
			if names[id] == "" {
				names[id] = fmt.Sprintf("c%d_%d", i, len(names))
				fmt.Fprintf(&out, "    %s[\"%s\"]\n", names[id], mermaidEscapes.Replace(label(id)))
			}
			return names[id]
		}
		for _, k := range c.Kustomizations {
			parent := node(k.ID)
			for _, child := range childrenOf(c, k) {
				fmt.Fprintf(&out, "    %s -.-> %s\n", node(child.ID), parent)
				for _, id := range dependenciesOf(child) {
					fmt.Fprintf(&out, "    %s --> %s\n", node(child.ID), node(id))
				}
			}
		}
		out.WriteString("  end\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}
