package platform

import (
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Warnings lists what s asks for that is less safe or less useful than it looks.
func Warnings(s *spec.Spec) []string {
	definitions := Definitions(s)
	g, _ := plan.NewGraph(definitions) // Check reports the mistakes
	var found remarks
	warnOfUsersWithoutAccess(s, definitions, found.add)
	for name, component := range s.Components {
		if doubt := component.Resources.Doubt(); doubt != "" {
			at := spec.Path{"components", name, "resources", "cpu"}
			found.add(at, at.String()+" "+doubt)
		}
	}
	for _, d := range definitions {
		if d.Warn != nil {
			d.Warn(g, found.add)
		}
	}
	return found.messages()
}

// LocalWarnings lists what croft up or croft serve leaves undone for a platform.
func LocalWarnings(p plan.Platform) []string {
	g, _ := plan.NewGraph(p.Definitions) // Check reports the mistakes
	g.Site = p.Site
	var found remarks
	for _, d := range p.Definitions {
		if d.WarnLocal != nil {
			d.WarnLocal(g, found.add)
		}
	}
	return found.messages()
}

// Gaps lists the protection that a cluster lacks, such as data that no backup covers. g is the graph of its plan.
func Gaps(s *spec.Spec, g *plan.Graph) []string {
	var found remarks
	for _, d := range Definitions(s) {
		if d.Gaps != nil {
			d.Gaps(g, found.add)
		}
	}
	return found.messages()
}

// A remark is a message about a place in croft.yaml.
type remark struct {
	at      []string
	message string
}

type remarks []remark

func (r *remarks) add(at []string, message string) { *r = append(*r, remark{at, message}) }

// messages sorts by place, so that what several components say about one app stands together.
func (r *remarks) messages() []string {
	slices.SortStableFunc(*r, func(a, b remark) int { return slices.Compare(a.at, b.at) })
	var messages []string
	for _, remark := range *r {
		messages = append(messages, remark.message)
	}
	return messages
}
