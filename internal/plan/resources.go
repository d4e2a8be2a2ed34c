package plan

// Resources is what a component may use, in Kubernetes' notation.
type Resources struct {
	Memory, CPU string
}
