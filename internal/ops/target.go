package ops

import (
	"context"
	"slices"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/tree"
)

// A Target is one of a project's platforms: a rehearsal, the server or the cluster. Choosing one reads neither
// croft.yaml nor a kubeconfig. Each method loads only what it needs.
type Target interface {
	Kind() TargetKind
	// Status returns an error only if it could not look. What it found wrong is in the status.
	Status(context.Context) (Status, error)
	Logs() (Logs, error)
	// Run runs a job now. The error of a run that does not succeed is an [UnhealthyError].
	Run(context.Context, RunOptions) error
	// TestAlerts sends a test message through each receiver. One that fails is in the result, and is no error.
	TestAlerts(context.Context) (AlertTest, error)
	Secrets() (Secrets, error)
	// Backups needs the platform to be running. The caller has to close the result.
	Backups(context.Context) (*Backups, error)
	// PrepareRestore comes before Backups in a restore or a load. It brings back what a loss has taken of that.
	PrepareRestore(context.Context) error
	Data() Data
}

// A TargetKind names a target.
type TargetKind string

// The targets.
const (
	Local   TargetKind = "local"
	Server  TargetKind = "server"
	Cluster TargetKind = "cluster"
)

func kindOf(state local.State) TargetKind {
	if state.Server {
		return Server
	}
	return Local
}

// Flag returns the flag that chooses the target.
func (k TargetKind) Flag() string { return "--" + string(k) }

// Command returns the croft command that makes the target's secrets and passes them on.
func (k TargetKind) Command() string {
	return map[TargetKind]string{Local: "up", Server: "serve", Cluster: "render"}[k]
}

// A Status says how a platform is doing.
type Status struct {
	Components health.Components
	Jobs       health.Jobs
	// Alerts lists those that are firing on this machine. They have no bearing on the verdict.
	Alerts []health.Alert
	// Problems lists what is wrong beyond any one component.
	Problems []string
	// Warnings lists what works, and is less safe than it looks.
	Warnings []string
	// Ownerless lists the data that has no owner, which is no problem.
	Ownerless []OwnerlessData
	// Verdict is nil for a healthy platform, and otherwise an [UnhealthyError].
	Verdict error
	// Either Local or Cluster is set.
	Local   *LocalStatus
	Cluster *ClusterStatus
}

// Kube says which cluster to reach, as kubectl's flags do. What is empty is left to $KUBECONFIG and its defaults.
type Kube struct {
	Config, Context string
}

// A Selection is what is known of the target that the user wants.
type Selection struct {
	Local, Server, Cluster bool
	Kube                   Kube
	// ForSecrets is set if only the target's secrets will be used. A cluster has those before it exists.
	ForSecrets bool
	// UsesOwnFiles is set if files of the user's will be read or written, which a server's account could not do.
	UsesOwnFiles bool

	// forSignOut is ForSecrets for a platform that has to exist.
	forSignOut bool
}

const errAmbiguousTarget = UsageError(
	"this folder has both a platform from croft up and a cluster's; choose with --local or --cluster")

const errAmbiguousSecrets = UsageError("this folder has secrets both for croft up and, in " + sopsfile.FileName +
	", for a cluster; choose with --local or --cluster")

const errAmbiguousServer = UsageError(
	"this folder has a server and another platform; choose with --server, --local or --cluster")

// Target chooses the target, for every operation that has one. The first of these decides:
//
//  1. Local or Server, whatever else is given.
//  2. Cluster, or a kubeconfig or context given by name. $KUBECONFIG says nothing of this project, and does not count.
//  3. Which platform exists. The local one does once it has a state folder, the server if it was last served from this
//     folder, and the cluster once its tree is rendered. If several do, the user has to choose. If none does, it is the
//     local one.
//
// The first render needs the cluster's secrets, so those can be used before the cluster exists. They are chosen if
// there is no local platform. Once the user has set one, a local platform does not take their place: the same command
// would then reach another store, so the user has to choose.
func (p Project) Target(selection Selection) (Target, error) {
	if _, err := p.Path(); err != nil {
		return nil, err
	}
	if selection.Server {
		return p.selectServer(selection)
	}
	inCluster := clusterTarget{Project: p, kube: selection.Kube}
	namesCluster := selection.Cluster || selection.Kube != Kube{}
	if namesCluster && !selection.Local {
		return inCluster, nil
	}
	state, err := p.state()
	if err != nil {
		return nil, err
	}
	onThisMachine := localTarget{Project: p, state: state}
	if selection.Local {
		return onThisMachine, nil
	}

	localExists, clusterExists := state.Exists(), p.hasFile(tree.Entry)
	wantsEarlySecrets := selection.ForSecrets && p.hasFile(sopsfile.FileName)
	switch isServed := p.isServed(); {
	case isServed && (localExists || clusterExists):
		return nil, errAmbiguousServer
	case isServed:
		return p.selectServer(selection)
	case !localExists && (clusterExists || wantsEarlySecrets):
		return inCluster, nil
	case clusterExists:
		return nil, errAmbiguousTarget
	case wantsEarlySecrets && p.clusterSecretsInUse():
		return nil, errAmbiguousSecrets
	}
	return onThisMachine, nil
}

// clusterSecretsInUse reports whether the cluster's secrets file may hold more than init put there. It needs no key.
func (p Project) clusterSecretsInUse() bool {
	store, err := sopsfile.Open(p.Dir)
	if err != nil {
		return true
	}
	fromInit := []string{sopsfile.ClusterKey, plan.AuthorityKey.Name, plan.AuthorityCertificate.Name}
	return slices.ContainsFunc(store.Names(), func(name string) bool { return !slices.Contains(fromInit, name) })
}
