package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
)

// A backupRun is one backup command, and the platform that it works on.
type backupRun struct {
	backup.Backups
	cmd   *cobra.Command
	croft string
	// place names the platform, and flag chooses it.
	place, flag string
	// alone is called once no other restore can be running.
	alone func() error
	// local is set for the platform on this machine.
	local bool
	// born is when a cluster was made.
	born time.Time
}

func newBackup(p *project) *cobra.Command {
	var choice target
	var cluster kube
	var options restoreOptions
	cmd := newGroup("backup", "Make, list and restore snapshots, and prove that they restore")
	choice.addFlags(cmd)
	add := func(sub *cobra.Command, run func(r backupRun, app string) error) *cobra.Command {
		sub.RunE = func(cmd *cobra.Command, args []string) error {
			choice.cluster = choice.cluster || cluster.given() && !choice.local
			return withBackups(cmd, p, choice, cluster, func(r backupRun) error { return run(r, append(args, "")[0]) })
		}
		cluster.addFlags(sub)
		cmd.AddCommand(sub)
		return sub
	}
	add(&cobra.Command{Use: "now [APP]", Short: "Back up one app, or everything", Args: takes(0, 1)}, backupRun.now)
	add(&cobra.Command{Use: "list", Short: "List the snapshots, and flag any that is empty or truncated", Args: takes(0, 0)}, backupRun.list)
	restore := add(&cobra.Command{
		Use:   "restore APP|--all",
		Short: "Replace an app's database and volumes with a snapshot's",
		Long: "Load a snapshot into copies and verify them, then stop only the app, swap, and start it again. What is replaced\n" +
			"is kept until croft backup discard. If a restore is cut short, running it again finishes it.",
		Args: takes(0, 1),
	}, func(r backupRun, app string) error { return r.restore(app, options) })
	restore.Flags().BoolVar(&options.all, "all", false, "restore every database and volume, as onto a new cluster")
	restore.Flags().StringVar(&options.snapshot, "snapshot", "", "restore the snapshot `ID`, and the others nearest to it in time, instead of the newest")
	restore.Flags().BoolVar(&options.database, "database", false, "restore only the database")
	restore.Flags().StringVar(&options.volume, "volume", "", "restore only the volume `NAME`")
	add(&cobra.Command{
		Use:   "drill [APP]",
		Short: "Restore the newest snapshots into scratch copies, and exit 1 if any would not come back",
		Args:  takes(0, 1),
	}, backupRun.drill)
	discard := add(&cobra.Command{Use: "discard", Short: "Delete what restores have replaced", Args: takes(0, 0)},
		func(r backupRun, _ string) error { return r.discard(options.yes) })
	for _, sub := range []*cobra.Command{restore, discard} {
		sub.Flags().BoolVar(&options.yes, "yes", false, "do not ask")
	}
	return cmd
}

func withBackups(cmd *cobra.Command, p *project, choice target, k kube, run func(backupRun) error) error {
	ctx := cmd.Context()
	state, inCluster, err := choice.choose(p, tree.Entry)
	if err != nil {
		return err
	}
	r := backupRun{Backups: backup.Backups{Progress: cmd.ErrOrStderr()}, cmd: cmd, croft: p.croft(), alone: func() error { return nil }}
	if inCluster {
		d, err := p.deployment(k)
		if err != nil {
			return err
		}
		keeper, err := d.client.Keeper(ctx, d.platform)
		if err != nil {
			return err
		}
		r.Graph, r.Target, r.place, r.flag = d.platform.Plan.Graph, keeper, "the cluster "+d.client.Context, "--cluster"
		r.alone = func() error { return keeper.EndOtherHelpers(ctx) }
		// The kubelet evicts pods at 5%.
		r.Spare = 7
		if r.born, err = keeper.Born(ctx); err == nil {
			err = run(r)
		}
		if closeErr := keeper.Close(ctx); closeErr != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning: a helper pod is left, and ends within a day:", closeErr)
		}
		return err
	}
	planned, err := p.localPlan()
	if err != nil {
		return err
	}
	restic, err := obtain(cmd, "restic")
	if err != nil {
		return err
	}
	r.Graph, r.place, r.flag, r.local = planned.Graph, "the platform on this machine", "--local", true
	if r.Target, err = state.Keeper(ctx, planned.Graph, restic, spec.DefaultKeep); errors.Is(err, local.ErrNotRunning) {
		return fmt.Errorf("%w; start it with: %s up --detach", err, p.croft())
	} else if err != nil {
		return err
	}
	return run(r)
}

func (r backupRun) now(app string) error {
	if !r.local {
		// A cluster's are K8up's jobs, which run every night whatever else does.
		parts, err := backup.Parts(r.Graph, app)
		if err != nil {
			return err
		}
		return r.snapshot(parts)
	}
	// A snapshot from the middle of a swap would hold half of each side, and expiring may delete what a restore reads.
	return r.exclusively(app, func(session *backup.Session, parts []backup.Part) error {
		if _, pending := session.Pending(); pending != nil {
			return fmt.Errorf("a restore was cut short; finish it first, with: %s backup restore %s", r.croft, r.flag)
		}
		return r.snapshot(parts)
	})
}

func (r backupRun) snapshot(parts []backup.Part) error {
	made, err := r.Now(r.cmd.Context(), parts)
	if err != nil {
		return err
	}
	r.print(r.cmd.OutOrStdout(), made)
	for _, s := range made {
		if s.Flaw == backup.Truncated {
			return unhealthy("the snapshot " + s.ID + " is truncated, and cannot be restored")
		}
	}
	return nil
}

func (r backupRun) list(string) error {
	all, err := r.List(r.cmd.Context())
	if err == nil && len(all) == 0 {
		fmt.Fprintf(r.cmd.ErrOrStderr(), "There are no snapshots. To make the first: %s backup now %s\n", r.croft, r.flag)
	} else if err == nil {
		r.print(r.cmd.OutOrStdout(), all)
	}
	return err
}

func (r backupRun) print(w io.Writer, snapshots []backup.Snapshot) {
	rows := [][]string{{"ID", "TIME", "SIZE", "HOLDS"}}
	for _, s := range snapshots {
		holds := printable(r.Describe(s))
		if s.Flaw != "" {
			holds += " " + paletteFor(w).paint(red, "("+string(s.Flaw)+")")
		}
		rows = append(rows, []string{s.ID, when(s), size(s.Summary.Bytes), holds})
	}
	printRows(w, "", rows)
}

func when(s backup.Snapshot) string { return s.Time.Local().Format(time.DateTime + " MST") }

func size(bytes int64) string {
	value, unit := float64(bytes), 0
	for ; value >= 1024 && unit < 4; unit++ {
		value /= 1024
	}
	return fmt.Sprintf("%.*f %s", min(unit, 1), value, []string{"B", "KiB", "MiB", "GiB", "TiB"}[unit])
}
