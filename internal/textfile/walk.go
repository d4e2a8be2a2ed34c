package textfile

import (
	"iter"

	"go.yaml.in/yaml/v3"
)

// A Visit is one node of a YAML document whose aliases are expanded.
type Visit struct {
	// Node is never an alias. Written is the alias that stands for it here, or else the node itself.
	Node, Written *yaml.Node
	// Alias is the outermost alias through which the node was reached. It is nil where the node is written out.
	Alias *yaml.Node
	// Parents holds the nodes around it, the outermost first. It is valid only until the next visit.
	Parents []*yaml.Node
}

// Depth counts the nodes around the visited one.
func (v Visit) Depth() int { return len(v.Parents) }

// Walk yields the nodes of a document in order, and an anchor's nodes again for each alias to it. A small text can
// expand enormously, and one with an alias inside its own anchor never ends, so the caller must stop at a limit.
func Walk(root *yaml.Node) iter.Seq[Visit] {
	return func(yield func(Visit) bool) {
		var parents []*yaml.Node
		var walk func(written, alias *yaml.Node) bool
		walk = func(written, alias *yaml.Node) bool {
			node := written
			if written.Kind == yaml.AliasNode {
				node = written.Alias
				if alias == nil {
					alias = written
				}
			}
			if !yield(Visit{Node: node, Written: written, Alias: alias, Parents: parents}) {
				return false
			}
			parents = append(parents, node)
			for _, child := range node.Content {
				if !walk(child, alias) {
					return false
				}
			}
			parents = parents[:len(parents)-1]
			return true
		}
		walk(root, nil)
	}
}
