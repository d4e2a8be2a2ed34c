package plan

import "go.yaml.in/yaml/v3"

// A Patch is a user's change to the objects of one component, or one more object for it.
type Patch struct {
	// Text is the YAML as the user wrote it.
	Text string
	// Document is Text parsed, with its aliases expanded. If it is nil, Err says what is wrong with Text.
	Document *yaml.Node
	Err      error
	// Adds marks a whole object to add.
	Adds bool
	// Selector picks the objects to change. Nil means the one that the patch names.
	Selector *PatchSelector
}

// A PatchSelector picks objects. A field that is empty matches all of them.
type PatchSelector struct {
	Group, Version, Kind string
	// Name is a regular expression.
	Name, Namespace                   string
	LabelSelector, AnnotationSelector string
}
