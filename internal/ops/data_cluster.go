package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/cluster"
	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/ops/repo"
)

func (t clusterTarget) Data() Data { return Data{project: t.Project, target: t} }

// PrepareRestore has nothing to do, since Flux and the operators make a lost claim or server again.
func (clusterTarget) PrepareRestore(context.Context) error { return nil }

func (t clusterTarget) holdings() (holdings.Record, []holdings.Location, error) {
	r, err := t.loadRepository()
	if err != nil {
		return holdings.Record{}, nil, err
	}
	record, err := repo.Holdings(t.Dir)
	return record, r.tree.DataLocations(), err
}

func (t clusterTarget) ownerless(context.Context) ([]holdings.Location, error) {
	record, err := repo.Holdings(t.Dir)
	return record.Ownerless(), err
}

func (t clusterTarget) planDeletion(ctx context.Context, locations []holdings.Location) (deletion, error) {
	d, err := t.connect()
	if err != nil {
		return deletion{}, fmt.Errorf("%w. If no cluster has ever had this data, run: %s data forget %s --cluster",
			err, t.Croft, locations[0].Component)
	}
	found, err := d.client.PlanDeletion(ctx, d.platform, locations)
	if err != nil {
		return deletion{}, err
	}
	planned := deletion{Deletion: Deletion{Place: "the cluster " + d.client.Context}}
	planned.run = func(ctx context.Context) error {
		if err := d.client.Delete(ctx, d.platform, found); err != nil {
			return err
		}
		return t.forget(ctx, locations)
	}
	if found.Database != "" {
		planned.Goes = append(planned.Goes,
			"the database "+found.Database+", and its role, with any copy that a restore or a load has kept")
	}
	for _, claim := range found.Claims {
		planned.Goes = append(planned.Goes, "the claim "+found.Namespace+"/"+claim+", and its folder on the node")
	}
	if found.WholeNamespace {
		planned.Goes = append(planned.Goes, "the namespace "+found.Namespace+", and all else that is in it")
	}
	for _, l := range locations {
		planned.Stays = append(planned.Stays, outOfReach(l, found.WholeNamespace)...)
	}
	return planned, nil
}

// outOfReach names the data of a location that croft never deletes.
func outOfReach(l holdings.Location, namespaceGoes bool) (data []string) {
	if l.IsRemote() || l.IsFolder() {
		return []string{l.Describe()}
	}
	for _, key := range l.VolumeKeys() {
		switch volume := holdings.ParseVolume(key); {
		case volume.Kind == holdings.OnHost:
			data = append(data, "the volume "+key+" on node "+l.Node)
		case volume.Kind == holdings.OnRemote:
			data = append(data, "the files of the volume "+volume.Name+" on the remote "+volume.Place)
		case volume.Kind == holdings.Packaged && !namespaceGoes:
			data = append(data, "any claims that its chart or manifests made")
		}
	}
	return data
}

func (t clusterTarget) forget(_ context.Context, locations []holdings.Location) error {
	return repo.Forget(t.Dir, locations)
}

func (t clusterTarget) acceptLoss(ctx context.Context, name string) (bool, error) {
	d, err := t.connect()
	if err != nil {
		return false, err
	}
	data, err := d.client.Data(ctx, d.platform)
	if err != nil {
		return false, err
	}
	parts := data.Named(name)
	return len(parts) > 0, d.client.AcceptData(ctx, d.platform, parts)
}

// addData adds what is lost and what has no owner to a status.
func (d *deployment) addData(ctx context.Context, status *Status) error {
	data, err := d.client.Data(ctx, d.platform)
	if err != nil {
		return err
	}
	d.warnAll(data.Warnings)
	for _, loss := range data.Losses() {
		accept := d.Croft + " data accept " + strings.Join(loss.Names, " ") + " " + Cluster.Flag()
		status.Problems = append(status.Problems, d.describeLoss(loss, restoreFlags(data, loss), accept))
		status.Verdict = UnhealthyError("")
	}
	record, _ := repo.Holdings(d.Dir) // one that cannot be read is among the problems already
	status.Ownerless = describeOwnerless(record.Ownerless())
	return nil
}

// restoreFlags asks for snapshots from before the loss, since the nightly backup runs on an empty replacement too.
func restoreFlags(data cluster.Data, loss holdings.Loss) string {
	var times []time.Time
	for _, part := range loss.Parts {
		if made, isReplaced := data.ReplacedAt[part]; isReplaced {
			times = append(times, made)
		}
	}
	if times == nil {
		return Cluster.Flag()
	}
	before := slices.MinFunc(times, time.Time.Compare).Add(-time.Second)
	return "--at " + before.UTC().Format(time.RFC3339) + " " + Cluster.Flag()
}

// noteClaims has the cluster remember its claims, so that a status can tell when one has been made again.
func (d *deployment) noteClaims(ctx context.Context) error {
	data, err := d.client.Data(ctx, d.platform)
	d.warnAll(data.Warnings)
	return err
}

// noteRestored ends the loss of the parts that a restore has filled.
func (d *deployment) noteRestored(ctx context.Context, restored []backup.Part) error {
	var parts []holdings.Part
	for _, part := range restored {
		parts = append(parts, holdings.Part{Component: part.Component, Volume: part.Volume})
	}
	return d.client.AcceptData(context.WithoutCancel(ctx), d.platform, parts)
}
