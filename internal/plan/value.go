package plan

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Value returns a user's YAML, whose shape only its reader knows, in a form that an [Object] or a [YAMLFile] can hold.
// Each string is a [Text], and a port's reference with no quotes around it is a [Number].
func Value(node *yaml.Node) (any, error) {
	switch node.Kind {
	case yaml.MappingNode:
		mapping := map[string]any{}
		for i := 0; i < len(node.Content); i += 2 {
			value, err := Value(node.Content[i+1])
			if err != nil {
				return nil, err
			}
			mapping[string(Literal(node.Content[i].Value))] = value
		}
		return mapping, nil
	case yaml.SequenceNode:
		list := []any{}
		for _, item := range node.Content {
			value, err := Value(item)
			if err != nil {
				return nil, err
			}
			list = append(list, value)
		}
		return list, nil
	default:
		return scalar(node)
	}
}

func scalar(node *yaml.Node) (any, error) {
	switch node.ShortTag() {
	case "!!null", "!!bool", "!!int", "!!float":
		var value any
		if err := node.Decode(&value); err != nil {
			return nil, fmt.Errorf("line %d: %w", node.Line, err)
		}
		return value, nil
	}
	segments, _ := Text(node.Value).Segments() // resolving it reports a mistake
	if node.Style == 0 && len(segments) == 1 && isPort(segments[0].Reference) {
		return Number(node.Value), nil
	}
	return Text(node.Value), nil
}

func isPort(r Reference) bool {
	words := strings.Split(string(r), ".")
	return r == "port" || r == "database.port" || len(words) == 3 && words[0] == "apps" && words[2] == "port"
}
