package backup

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/plan"
)

// An UnclaimedDumpError is the snapshot of a dump that no container in croft.yaml makes any more, as after a rename.
type UnclaimedDumpError struct {
	Part
	From *Snapshot
}

// Error says what the dump is, and how to get it back.
func (d UnclaimedDumpError) Error() string {
	return fmt.Sprintf("the set %s holds %s, which no container in croft.yaml claims, as after a rename. "+
		"To load it, give a container that name and its backup key again, apply that, and restore; "+
		"to fetch it, run croft backup get %s %s --snapshot %s", d.From.Set(), d.Part, d.Component, d.Top(), d.From.ID)
}

// dumpEnd matches what follows the app's name in [backuplayout.DumpPath].
var dumpEnd = regexp.MustCompile(`^(?:-([a-z0-9-]+))?\.dump$`)

// UnclaimedDumps lists those of the apps that have the parts, newest first.
func (b Backups) UnclaimedDumps(ctx context.Context, parts []Part) (dumps []UnclaimedDumpError, err error) {
	all, err := b.snapshots(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range componentsOf(parts) {
		c := b.Graph.DataOwner(name)
		for _, s := range slices.Backward(all) {
			match := dumpEnd.FindStringSubmatch(strings.TrimPrefix(s.name(), c.Namespace+"-"+c.Name))
			if match == nil || s.has(backuplayout.PartialTag) || s.has(backuplayout.ReplacedTag) {
				continue
			}
			part := Part{Component: name, Dump: true, Workload: match[1]}
			isClaimant := func(dumper plan.Consistency) bool { return dumper.Workload == part.Workload }
			if b.isOf(s, part) && !slices.ContainsFunc(c.Dumpers(), isClaimant) {
				dumps = append(dumps, UnclaimedDumpError{part, s})
			}
		}
	}
	return dumps, nil
}

// LeftBehind returns, for each container, the newest of the dumps that belong with what is chosen for its app: those
// of the same set, or of any if nothing of the app has a snapshot.
func LeftBehind(dumps []UnclaimedDumpError, choices []Choice) (left []UnclaimedDumpError) {
	for _, dump := range dumps {
		isAnothers := func(choice Choice) bool { return choice.Component != dump.Component }
		sets := setsOf(slices.DeleteFunc(slices.Clone(choices), isAnothers))
		isListed := slices.ContainsFunc(left, func(other UnclaimedDumpError) bool { return other.Part == dump.Part })
		if belongs := sets == nil || slices.Contains(sets, dump.From.Set()); belongs && !isListed {
			left = append(left, dump)
		}
	}
	return left
}
