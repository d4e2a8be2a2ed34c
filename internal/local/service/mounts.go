package service

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/unit"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/croft/croft/internal/local"
)

// mountPatience is how long a serve waits for a new mount, which goes on trying afterwards.
const mountPatience = 15 * time.Second

func (m *Machine) mountChanges(ctx context.Context, setup Setup) (changes []Change, _ error) {
	unwanted := m.mountUnits()
	for _, export := range setup.Exports {
		name := unit.UnitNamePathEscape(export.MountPoint) + ".mount"
		unwanted = slices.DeleteFunc(unwanted, func(other string) bool { return other == name })
		f, err := fromTemplate(unitsFolder+"/"+name, "export.mount", export)
		if err != nil {
			return nil, err
		}
		changes = append(changes, m.changesFor(part{
			name: name, description: fmt.Sprintf("mount %s at %s", export.Source, export.MountPoint), files: []file{f},
			hasLapsed: !setup.isSettling && !m.isActive(ctx, name),
			activate:  func(ctx context.Context) error { return m.mount(ctx, name, export) },
		})...)
	}
	for _, name := range unwanted {
		changes = append(changes, m.unmounting(name))
	}
	return changes, nil
}

func (m *Machine) mountUnits() []string {
	isOther := func(name string) bool { return !strings.HasSuffix(name, ".mount") }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.record.Applied)), isOther)
}

func (m *Machine) mount(ctx context.Context, name string, export local.Export) error {
	if err := m.enable(ctx, name, "start", "--no-block"); err != nil {
		return err
	}
	isMounted := func(ctx context.Context) (bool, error) { return m.isActive(ctx, name), nil }
	if wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, mountPatience, true, isMounted) != nil {
		m.Warn(fmt.Sprintf("%s is not mounted yet; see why with: sudo journalctl --unit %s", export.Source, name))
	}
	return context.Cause(ctx)
}

func (m *Machine) unmounting(name string) Change {
	point := unit.UnitNamePathUnescape(strings.TrimSuffix(name, ".mount"))
	return Change{"unmount " + point, func(ctx context.Context) error {
		if err := m.removeUnit(ctx, name); err != nil {
			return err
		}
		_ = m.remove(point, local.ExportsDir) // each stays if it holds anything
		return nil
	}}
}
