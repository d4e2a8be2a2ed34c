package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/grafana"
	"github.com/croft/croft/internal/platform/pocketid"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/secrets"
)

// A SignOut says how far signing everyone out has come.
type SignOut struct {
	// NeedsPush is set for a cluster, where the sessions last until the tree is pushed.
	NeedsPush bool
	// Remaining has a sentence for each way in that a lost device may still have.
	Remaining []string
}

// SignOut ends every session of the login, by rotating its key. The events are those of that rotation.
func (p Project) SignOut(ctx context.Context, selection Selection, events RotateEvents) (SignOut, error) {
	selection.forSignOut = true
	target, err := p.Target(selection)
	if err != nil {
		return SignOut{}, err
	}
	if onThisMachine, isLocal := target.(localTarget); isLocal && !onThisMachine.state.Exists() {
		return SignOut{}, fmt.Errorf("%s %s has not run in this folder, so nobody is signed in here; "+
			"for the cluster, add --cluster", p.Croft, target.Kind().Command())
	}
	s, err := target.Secrets()
	if err != nil {
		return SignOut{}, err
	}
	key, needed, err := s.find(secrets.SessionKey.Name)
	if err == nil {
		_, err = s.target.rotate(ctx, key, needed, events)
	}
	if unhealthy, ok := errors.AsType[UnhealthyError](err); ok && target.Kind() != Cluster {
		// The login has been restarted with the new key, whatever else is wrong.
		p.Frontend.Warn(unhealthy.Error())
	} else if err != nil {
		return SignOut{}, fmt.Errorf("sign everyone out: %w", err)
	}
	return SignOut{NeedsPush: target.Kind() == Cluster, Remaining: p.remainingAccess(needed.plan, target.Kind())}, nil
}

// remainingAccess lists what a new session key does not end.
func (p Project) remainingAccess(planned *plan.Plan, target TargetKind) (remaining []string) {
	if providerWithDirectory(planned.Graph) != nil {
		remaining = append(remaining,
			"A passkey on the device still signs in. Delete it on its owner's account page in Pocket ID.",
			fmt.Sprintf("Pocket ID's own session lasts %d minutes from the device's last use of a passkey. "+
				"If that may be so recent, wait as long, look for passkeys that nobody knows, and run this again.",
				pocketid.SessionMinutes))
	} else {
		remaining = append(remaining, fmt.Sprintf(
			"A password that is saved on the device still signs in. Replace it with: %s secrets rotate users/NAME %s",
			p.Croft, target.Flag()))
	}
	if planned.Running(plan.Dashboards) != nil {
		remaining = append(remaining, fmt.Sprintf(
			"Grafana signs browsers out too, but a cookie copied out of one lasts up to %d minutes.",
			grafana.SessionMinutes))
	}
	var ownSessions []string
	for _, c := range planned.Components() {
		if c.App && c.Route != nil && c.Route.Login != plan.ProxyLogin {
			ownSessions = append(ownSessions, c.Name)
		}
	}
	if len(ownSessions) > 0 {
		remaining = append(remaining, "An app that is not behind the login keeps its own sessions. End them in "+
			prose.List(ownSessions)+".")
	}
	return append(remaining,
		"An app's own tokens still work on its open paths. Revoke them in the app.",
		"A WebSocket that is open stays open until its app restarts.")
}
