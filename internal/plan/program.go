package plan

// A Program is what a workload runs: an upstream program that croft pins, or an app's own.
type Program struct {
	// Pin names a pinned upstream program, which has both an image and a local build.
	Pin string
	// Image is an app's container image.
	Image string
	// Go is an app's local build, as PACKAGE@VERSION.
	Go string
}

// IsImage reports whether the program can run only from its image, and not as a process of this machine.
func (p Program) IsImage() bool { return p.Image != "" && p.Pin == "" && p.Go == "" }
