package textfile

import (
	"fmt"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
)

func parseTop(t *testing.T, text string) *yaml.Node {
	t.Helper()
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	return document.Content[0]
}

func TestWalkExpandsAliases(t *testing.T) {
	var got []string
	for visit := range Walk(parseTop(t, "[&a x, &b [*a, y], *b]")) {
		if visit.Node.Kind != yaml.ScalarNode {
			continue
		}
		line := fmt.Sprintf("%s written as %s at depth %d", visit.Node.Value, visit.Written.Value, visit.Depth())
		if visit.Alias != nil {
			line += " through " + visit.Alias.Value
		}
		got = append(got, line)
	}
	want := []string{
		"x written as x at depth 1",
		"x written as a at depth 2 through a",
		"y written as y at depth 2",
		"x written as a at depth 2 through b",
		"y written as y at depth 2 through b",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWalkFollowsALoopUntilItIsStopped(t *testing.T) {
	depth := 0
	for visit := range Walk(parseTop(t, "&a [*a]")) {
		depth = visit.Depth()
		if depth == MaxDepth {
			break
		}
	}
	if depth != MaxDepth {
		t.Errorf("the walk ended at depth %d", depth)
	}
}
