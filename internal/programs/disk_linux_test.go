//go:build full

package programs

import (
	"os"
	"syscall"
	"testing"

	"github.com/croft/croft/internal/plan"
)

func TestFullACacheOnAFullOrReadOnlyDiskSaysSoAndRecovers(t *testing.T) {
	eachSource(t, func(r *registry, program plan.Program) {
		t := r.t
		mount := func(flags uintptr, size string) {
			must(t, syscall.Mount("tmpfs", r.cache.Dir, "tmpfs", flags, "mode=755,size="+size))
		}
		must(t, os.MkdirAll(r.cache.Dir, 0o755))
		mount(syscall.MS_RDONLY, "4k")
		t.Cleanup(func() { must(t, syscall.Unmount(r.cache.Dir, syscall.MNT_DETACH)) })
		result, _ := r.obtain(program)
		wantFailure(t, result, "read-only file system", "set CROFT_CACHE")

		// The second runs out at a later step.
		for _, size := range []string{"4k", "28k"} {
			mount(syscall.MS_REMOUNT, size)
			result, _ = r.obtain(program)
			wantFailure(t, result, "is full", "set CROFT_CACHE")
		}

		mount(syscall.MS_REMOUNT, "200m")
		result, _ = r.obtain(program)
		wantOutput(t, result, "hello")
		mount(syscall.MS_REMOUNT|syscall.MS_RDONLY, "200m")
		result, _ = r.obtain(program)
		wantOutput(t, result, "hello")
	})
}
