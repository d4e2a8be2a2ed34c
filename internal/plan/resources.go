package plan

// Resources is what a component may use, in Kubernetes' notation.
type Resources struct {
	Memory, CPU string
	// MemoryIsChosen is set for a part of the platform whose Memory is from croft.yaml, and not its usual one.
	MemoryIsChosen bool
}
