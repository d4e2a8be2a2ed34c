package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
)

// A dataGate keeps the supervisor from starting a program whose data is lost, at an up or after a crash. It reads the
// record each time, so it knows of data that was made after the program first started.
type dataGate struct{ *daemon }

// Admit also records the databases that have been made: each tenant starts after the server has set them up.
func (g dataGate) Admit(ctx context.Context, p supervisor.Process) error {
	if err := g.admitContainer(ctx, p); err != nil {
		return err
	}
	r, err := g.state.dataRecord()
	if err != nil {
		return err
	}
	component := componentOf(p.Name)
	if component == r.Server && g.state.serverIsLost(r) {
		return errors.New("its data is gone, so it is not started")
	}
	var databases []string
	if server, err := g.process(ctx, r.Server); err == nil && slices.Contains(p.Needs, r.Server) {
		databases = listDatabases(ctx, server)
	}
	if databases != nil && len(r.Pending) > 0 {
		// After a failure, such as on a full disk, the next start tries again.
		_ = g.state.updateDataRecord(ctx, func(r *dataRecord) error {
			g.state.noteMade(r, databases)
			return nil
		})
	}
	for _, part := range g.state.examineData(r, databases).Parts {
		if r.isUsedBy(part.Component, component) && part.Lost != "" {
			return fmt.Errorf("%s is gone, so it is not started", part)
		}
	}
	return nil
}

// SetupVariables tells the database server which databases it must not make again.
func (g dataGate) SetupVariables(p supervisor.Process) ([]string, error) {
	r, err := g.state.dataRecord()
	if err != nil || p.Name != r.Server {
		return nil, err
	}
	var databases []string
	for _, l := range r.made().All() {
		if l.Database != "" {
			databases = append(databases, l.Database)
		}
	}
	return []string{plan.MadeDatabasesVariable + "=" + strings.Join(databases, ",")}, nil
}

// restart stops the named components and starts them again, after the database server has set up its tenants anew.
func (d *daemon) restart(_ context.Context, names []string) (supervisor.Changes, error) {
	d.changing.Lock()
	defer d.changing.Unlock()
	if d.life.Err() != nil {
		return supervisor.Changes{}, ErrStopping
	}
	r, err := d.state.dataRecord()
	if err != nil {
		return supervisor.Changes{}, err
	}
	d.runWithout(slices.Concat(d.held, d.paused, names))
	d.supervisor.RepeatSetup(r.Server)
	return d.run(), nil
}

// componentOf returns the name of the component that a workload belongs to.
func componentOf(workload string) string {
	component, _, _ := strings.Cut(workload, ".")
	return component
}

// CheckIntact fails if a snapshot of a component would lack data that is lost, and so be the newest without it.
func (s State) CheckIntact(ctx context.Context, c *plan.Component) error {
	data, err := s.Data(ctx)
	if err != nil {
		return err
	}
	lost := slices.DeleteFunc(data.Named(c.Name), func(part holdings.Part) bool {
		return !part.BackedUp || part.IsDatabase() != (c.Role == plan.DatabaseServer)
	})
	if len(lost) == 0 {
		return nil
	}
	return fmt.Errorf("%s %s; croft status says how to restore it, or to start it empty", lost[0], lost[0].Lost)
}
