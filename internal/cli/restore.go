package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/plan"
)

type restoreOptions struct {
	all, yes, database bool
	snapshot, volume   string
}

// narrow leaves the parts that --database and --volume name, if either is given.
func (o restoreOptions) narrow(parts []backup.Part) ([]backup.Part, error) {
	if !o.database && o.volume == "" {
		return parts, nil
	}
	has := func(volume string) bool {
		return slices.ContainsFunc(parts, func(p backup.Part) bool { return p.Volume == volume })
	}
	if o.database && !has("") || !has(o.volume) {
		return nil, fmt.Errorf("backups hold no such part; there is only %v", parts)
	}
	return slices.DeleteFunc(parts, func(p backup.Part) bool {
		return p.Volume == "" && !o.database || p.Volume != "" && p.Volume != o.volume
	}), nil
}

// exclusively runs a command that no other restore or drill may overlap.
func (r backupRun) exclusively(app string, run func(*backup.Session, []backup.Part) error) error {
	parts, err := backup.Parts(r.Graph, app)
	if err != nil {
		return err
	}
	session, err := r.Open(r.cmd.Context())
	if err != nil {
		return err
	}
	defer session.Close()
	if err := r.alone(); err != nil {
		return err
	}
	return run(session, parts)
}

func (r backupRun) restore(app string, options restoreOptions) error {
	// Ctrl-C also ends a program that reads the output, which must not leave the apps stopped.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, out := r.cmd.Context(), r.cmd.OutOrStdout()
	if options.all && app != "" {
		return usageError{errors.New("name an app or give --all, not both")}
	}
	return r.exclusively(app, func(session *backup.Session, parts []backup.Part) error {
		request := fmt.Sprintf("%q %t %t %q %q", app, options.all, options.database, options.volume, options.snapshot)
		if earlier, pending := session.Pending(); pending != nil {
			fmt.Fprintln(out, "Finishing the restore that was cut short.")
			if err := session.Finish(ctx); err != nil {
				return err
			}
			r.conclude(pending)
			if (app != "" || options.all) && earlier != request {
				return errors.New("that was another restore; run this one again")
			}
			return nil
		}
		if !options.all && app == "" {
			return usageError{errors.New("name an app, or give --all")}
		}
		choices, err := r.choose(parts, options)
		if err != nil {
			return err
		}
		r.preview(choices)
		if !options.yes {
			if err := confirm(r.cmd, "stop them briefly, and replace their data on "+r.place); err != nil {
				return err
			}
		}
		outcomes, err := session.Restore(ctx, request, choices)
		if err != nil {
			return err
		}
		r.report(outcomes)
		r.conclude(backup.PartsOf(choices))
		return nil
	})
}

func (r backupRun) choose(parts []backup.Part, options restoreOptions) ([]backup.Choice, error) {
	parts, err := options.narrow(parts)
	if err != nil {
		return nil, err
	}
	if options.all && options.snapshot == "" && !r.born.IsZero() {
		older, err := r.Straddled(r.cmd.Context(), r.born)
		if older != nil {
			err = fmt.Errorf("the newest snapshots are this cluster's own, and may be empty; say which to restore: "+
				"--snapshot %s is the last from before it was made, and %s backup list shows all", older.ID, r.croft)
		}
		if err != nil {
			return nil, err
		}
	}
	return r.Choose(r.cmd.Context(), parts, options.snapshot)
}

func (r backupRun) preview(choices []backup.Choice) {
	var rows [][]string
	for _, choice := range choices {
		from := "has no snapshot, and stays as it is"
		if s := choice.From; s != nil {
			if from = fmt.Sprintf("from %s of %s, %s", s.ID, when(*s), size(s.Summary.Bytes)); s.Summary.Files == 0 {
				from += " (empty)"
			}
		}
		rows = append(rows, []string{choice.String(), from})
	}
	fmt.Fprintf(r.cmd.OutOrStdout(), "On %s:\n", r.place)
	printRows(r.cmd.OutOrStdout(), "  ", rows)
}

// report says how each part came back, and counts those that did not.
func (r backupRun) report(outcomes []backup.Outcome) (failures int) {
	out := r.cmd.OutOrStdout()
	rows := [][]string{{"WHAT", "SNAPSHOT", "TOOK", "CAME BACK"}}
	for _, o := range outcomes {
		result := fmt.Sprintf("%d tables, %d rows", o.Tables, o.Rows)
		if o.Err != nil {
			result, failures = paletteFor(out).paint(red, "no: "+printable(strings.Join(strings.Fields(o.Err.Error()), " "))), failures+1
		} else if o.Volume != "" {
			result = fmt.Sprintf("%d files", o.Files)
		}
		rows = append(rows, []string{o.String(), o.From.ID, o.Took.Round(100 * time.Millisecond).String(), result})
	}
	printRows(out, "", rows)
	return failures
}

func (r backupRun) conclude(parts []backup.Part) {
	out := r.cmd.OutOrStdout()
	fmt.Fprintf(out, "Restored. What was replaced is kept until you run: %s backup discard %s\n", r.croft, r.flag)
	if provider := r.Graph.Running(plan.IdentityProvider); provider != nil && provider.Directory != nil && slices.Contains(parts, backup.Part{Component: provider.Name}) {
		fmt.Fprintf(out, "%s has the users and clients of that time until you run: %s bootstrap\n", provider.Title, r.croft)
	}
}

func (r backupRun) drill(app string) error {
	return r.exclusively(app, func(session *backup.Session, parts []backup.Part) error {
		choices, err := r.Choose(r.cmd.Context(), parts, "")
		if errors.Is(err, backup.ErrUnreadable) || errors.Is(err, backup.ErrNone) {
			return unhealthy("nothing would come back: " + err.Error())
		} else if err != nil {
			return err
		}
		outcomes, err := session.Drill(r.cmd.Context(), choices)
		if err != nil {
			return err
		}
		if failures := r.report(outcomes); failures > 0 {
			return unhealthy(fmt.Sprintf("%d of %d would not come back", failures, len(outcomes)))
		}
		return nil
	})
}

func (r backupRun) discard(yes bool) error {
	return r.exclusively("", func(session *backup.Session, parts []backup.Part) error {
		kept, err := session.Replaced(r.cmd.Context(), parts)
		if err != nil {
			return err
		}
		if len(kept) == 0 {
			fmt.Fprintln(r.cmd.OutOrStdout(), "Nothing is kept from a restore.")
			return nil
		}
		fmt.Fprintf(r.cmd.OutOrStdout(), "Restores on %s have kept these databases and folders:\n  %s\n", r.place, strings.Join(kept, "\n  "))
		if !yes {
			if err := confirm(r.cmd, "delete them for good"); err != nil {
				return err
			}
		}
		return session.Discard(r.cmd.Context(), parts)
	})
}
