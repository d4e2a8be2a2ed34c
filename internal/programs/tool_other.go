//go:build !linux

package programs

import "syscall"

// dieWithParent has no equivalent here. An orphaned installer runs to its end, and holds its lock until then.
func dieWithParent(*syscall.SysProcAttr) {}
