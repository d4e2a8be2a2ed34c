//go:build !linux

package helm

import "os"

// limitMemory does nothing: only Linux can set the limits of another process.
func limitMemory(*os.Process) {}
