package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/cluster"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

// clusterDiskReserve is the percentage of a node's disk that a restore leaves free. The kubelet evicts pods at 5%.
const clusterDiskReserve = 7

// A clusterTarget is the platform that Flux runs from the project's tree.
type clusterTarget struct {
	Project
	kube Kube
}

// A ClusterStatus is what only a cluster has to report.
type ClusterStatus struct {
	// Context is the kubeconfig's name for the cluster.
	Context string
	// Commit is the one that Flux has fetched, if any.
	Commit string
}

func (clusterTarget) Kind() TargetKind { return Cluster }

func (t clusterTarget) connect() (*deployment, error) {
	r, err := t.loadRepository()
	if err != nil {
		return nil, err
	}
	return r.connect(t.kube)
}

func (t clusterTarget) Status(ctx context.Context) (Status, error) {
	d, err := t.connect()
	if err != nil {
		return Status{}, err
	}
	found, err := d.client.Status(ctx, d.platform)
	if err != nil {
		return Status{}, err
	}
	expiries, err := d.client.Expiries(ctx)
	if err != nil {
		return Status{}, err
	}
	found.Problems = append(found.Problems, expiries.Past...)
	if problem := d.staleness(); problem != "" {
		found.Problems = append(found.Problems, problem)
	}
	if provider := d.platform.Provider(); provider != nil && d.keyErr != nil {
		t.Frontend.Warn(fmt.Sprintf("without your key, the users and clients of %s are not compared", provider.Title))
	}
	t.warnAll(platform.Gaps(d.spec, d.plan.Graph))

	status := Status{
		Components: found.Components,
		Jobs:       found.Jobs,
		Problems:   found.Problems,
		Warnings:   expiries.Soon,
		Cluster:    &ClusterStatus{Context: d.client.Context, Commit: found.Commit},
	}
	if !found.Healthy() || !found.Jobs.Healthy() {
		status.Verdict = UnhealthyError("")
	}
	sqliteFiles, err := d.client.SQLiteFiles(ctx, d.platform)
	if err != nil {
		return status, err
	}
	status.Warnings = append(status.Warnings, sqliteWarnings(d.plan.Graph, sqliteFiles)...)
	err = d.addData(ctx, &status)
	return status, err
}

func (t clusterTarget) Logs() (Logs, error) {
	d, err := t.connect()
	if err != nil {
		return Logs{}, err
	}
	var all []string
	for _, unit := range d.plan.Units {
		all = append(all, unit.Name)
		for _, w := range unit.Workloads {
			if w.Name != "" {
				all = append(all, unit.WorkloadName(w.Name))
			}
		}
	}
	read := func(ctx context.Context, options LogOptions, each func(Line) error) error {
		names := options.Components
		if len(names) == 0 {
			names = all
		}
		return d.client.Logs(ctx, d.platform, names, options.Last, options.Follow, func(line cluster.Line) error {
			return each(Line{Component: line.Name, Text: line.Text})
		})
	}
	return Logs{Components: all, read: read}, nil
}

func (t clusterTarget) Secrets() (Secrets, error) {
	store, err := repo.OpenSecrets(t.Dir, t.Croft)
	if errors.Is(err, sopsfile.ErrGone) {
		return Secrets{project: t.Project, target: t, gone: err}, nil
	}
	if err != nil {
		return Secrets{}, err
	}
	return Secrets{project: t.Project, target: t, store: store}, nil
}

func (t clusterTarget) inventory() (inventory, error) {
	r, err := t.loadRepository()
	if err != nil {
		return inventory{}, err
	}
	needed := inventory{plan: r.plan, all: r.tree.Secrets(), usesInfisical: r.usesInfisical()}
	needed.loginUsers = r.tree.LoginUsers()
	if !needed.usesInfisical {
		return needed, nil
	}
	storedSecrets, err := r.tree.StoredSecrets()
	if err != nil {
		return inventory{}, r.locate(err)
	}
	needed.inInfisical = map[string]bool{}
	for _, storedSecret := range storedSecrets {
		needed.inInfisical[storedSecret.Secret.Name] = true
		needed.inInfisical[storedSecret.Secret.Given()] = true
	}
	return needed, nil
}

// Backups leaves snapshotsNeedSession unset: a cluster's snapshots are K8up's jobs, which run every night whatever
// else does.
func (t clusterTarget) Backups(ctx context.Context) (*Backups, error) {
	d, err := t.connect()
	if err != nil {
		return nil, err
	}
	access, err := d.client.BackupTarget(ctx, d.platform)
	if err != nil {
		return nil, err
	}
	if err := d.noteClaims(ctx); err != nil {
		return nil, err
	}
	created, err := access.ClusterCreated(ctx)
	if err != nil {
		return nil, err
	}
	return &Backups{
		Target:  Cluster,
		Place:   "the cluster " + d.client.Context,
		project: t.Project,
		engine: backup.Backups{
			Graph:           d.plan.Graph,
			Units:           d.plan.Units,
			Target:          access,
			Unreadable:      access.CheckRepository(),
			ReadOnly:        access.CheckRepository(),
			HasOperator:     true,
			RunInNodeFolder: access.RunInNodeFolder,
			Progress:        t.Frontend.Progress,
			Warn:            t.Frontend.Warn,
			Spare:           clusterDiskReserve,
		},
		helpers:        access,
		clusterCreated: created,
		noteRestored:   d.noteRestored,
	}, nil
}
