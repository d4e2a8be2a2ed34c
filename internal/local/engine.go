package local

import (
	"context"
	"os"
	"regexp"
	"slices"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/supervisor"
)

func (d *daemon) startEngine(_ context.Context, settings podman.Settings) (struct{}, error) {
	d.changing.Lock()
	defer d.changing.Unlock()
	if d.life.Err() != nil {
		return struct{}{}, ErrStopping
	}
	// A user namespace gets its ids once.
	if d.engine.LacksIDs() {
		d.stopContainers("the account has been given more ids")
		d.engine.Close()
		defer d.run()
	}
	return struct{}{}, d.engine.Start(settings)
}

// stopContainers stops each in its own way, until the next [daemon.run]. The caller holds d.changing.
func (d *daemon) stopContainers(why string) {
	stopped := slices.Concat(d.held, d.paused)
	for _, p := range d.desired.Processes {
		if p.Container != nil {
			stopped = append(stopped, p.Name)
			d.logs.Note(p.Name, "info", "starting again, since "+why)
		}
	}
	d.runWithout(stopped)
}

var nameServerLine = regexp.MustCompile(`(?m)^nameserver\s+(\d+\.\S+)`)

// nameServer returns the one to which pasta passes a container's questions, or "" while the machine has none.
func nameServer() string {
	settings, _ := os.ReadFile(podman.ResolverFile) // it may be written only once there is a network
	if match := nameServerLine.FindSubmatch(settings); match != nil {
		return string(match[1])
	}
	return ""
}

// followNameServer restarts a server's containers if the machine has got another name server, as it does when its
// network comes up late. pasta looks only when it starts.
func (d *daemon) followNameServer() {
	present := nameServer()
	if !d.state.Server || present == "" || present == d.nameServer || !d.changing.TryLock() {
		return
	}
	defer d.changing.Unlock()
	d.nameServer = present
	isContainer := func(p supervisor.Process) bool { return p.Container != nil }
	if d.life.Err() == nil && slices.ContainsFunc(d.desired.Processes, isContainer) {
		d.stopContainers("the machine has a new name server")
		d.run()
	}
}

// admitContainer has a server's container wait for what it needs of the machine.
func (d *daemon) admitContainer(ctx context.Context, p supervisor.Process) error {
	if !d.state.Server || p.Container == nil {
		return nil
	}
	err := d.engine.Revive()
	if err == nil {
		err = d.state.checkPlacesOf(ctx, p.Container)
	}
	if err == nil {
		err = d.passages.openFor(p.Name)
	}
	if err == nil {
		err = checkPublishable(p.Container)
	}
	if err != nil {
		return supervisor.NotYetError{Cause: err}
	}
	return nil
}
