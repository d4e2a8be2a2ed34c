package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/infisical"
	"github.com/croft/croft/internal/tree/checkout"
)

// RotateEvents are called as [Secrets.Rotate] goes along. Every field must be set.
type RotateEvents struct {
	// Stored says that the platform on this machine has the new value. If it is running, Up follows.
	Stored func(running bool)
	Up     UpEvents
	// Rendered says that the cluster's tree has the new value. If the cluster uses Infisical, Synced follows.
	Rendered func(ChangedHosts)
	Synced   func(Survey)
}

// A Rotation says what is left for the user to do. On this machine that is nothing.
type Rotation struct {
	// Readers names the components that get the new value with the next push.
	Readers []string
	// Provider is the title of the identity provider, if it gets the new value only from the next bootstrap.
	Provider string
}

// Rotate replaces a generated secret everywhere that it is used.
func (s Secrets) Rotate(ctx context.Context, name string, events RotateEvents) (Rotation, error) {
	secret, needed, err := s.find(name)
	if err != nil {
		return Rotation{}, err
	}
	if err := secrets.CheckRotation(secret); err != nil {
		return Rotation{}, err
	}
	if secret.Recipe == plan.Random {
		action := "replace " + name + ", and if the app encrypts data with it, that data can no longer be read"
		if err := s.project.Frontend.Confirm(action); err != nil {
			return Rotation{}, err
		}
	}
	return s.target.rotate(ctx, secret, needed, events)
}

// rotate stores the new value, and restarts its readers if the platform is running.
func (t localTarget) rotate(
	ctx context.Context, secret plan.Secret, needed inventory, events RotateEvents,
) (Rotation, error) {
	replace := func(values secrets.Values) error { return values.Rotate(secret, needed.all) }
	if _, _, err := t.state.Secrets().Fill(needed.plan, nil, replace); err != nil {
		return Rotation{}, t.withLostSecretsHint(err)
	}
	_, err := t.state.Status(ctx)
	running := !errors.Is(err, local.ErrNotRunning)
	events.Stored(running)
	if !running {
		return Rotation{}, nil
	}
	last := t.state.LastChoice()
	return Rotation{}, t.Up(ctx, UpOptions{Detach: true, Images: last.Images, Apps: last.Apps}, events.Up)
}

// rotate renders the tree with the new value, and copies the value to Infisical if the cluster reads it there.
func (t clusterTarget) rotate(
	ctx context.Context, secret plan.Secret, needed inventory, events RotateEvents,
) (Rotation, error) {
	r, err := t.loadRepository()
	if err != nil {
		return Rotation{}, err
	}
	// A render would bring any other edit along.
	if stale := r.staleness(); stale != "" {
		return Rotation{}, errors.New("nothing was changed: " + stale)
	}
	replace := func(values secrets.Values) error { return values.Rotate(secret, needed.all) }
	rendered, err := r.tree.RenderWith(replace, checkout.Options{})
	if err != nil {
		return Rotation{}, r.locate(err)
	}
	events.Rendered(r.changedHosts(rendered))

	replaced := []string{secret.Name}
	if reason := whyEveryoneSignsIn(rendered.People); reason != "" {
		r.announceSignIn(reason)
		replaced = append(replaced, secrets.SessionKey.Name)
	}
	isAffected := func(other plan.Secret) bool {
		return slices.Contains(replaced, other.Name) || slices.Contains(replaced, other.From)
	}
	if needed.usesInfisical {
		survey, err := r.overwriteInInfisical(ctx, rendered.Values, isAffected)
		if err == nil {
			events.Synced(survey)
		}
		if err != nil || !survey.InSync {
			const remedy = "it is not in Infisical yet; before you push, run: %s secrets sync --overwrite"
			return Rotation{}, errors.Join(err, fmt.Errorf(remedy, t.Croft))
		}
	}

	rotation := Rotation{Readers: needed.readers(isAffected)}
	if provider := providerWithDirectory(r.plan.Graph); provider != nil && strings.HasPrefix(secret.Name, "oidc/") {
		rotation.Provider = provider.Title
	}
	return rotation, nil
}

// overwriteInInfisical syncs only the secrets for which wanted is true, and asks nothing.
func (r repository) overwriteInInfisical(
	ctx context.Context, values secrets.Values, wanted func(plan.Secret) bool,
) (Survey, error) {
	client, survey, err := r.surveyInfisical(ctx, values)
	if err != nil {
		return Survey{}, err
	}
	survey.Entries = slices.DeleteFunc(survey.Entries, func(e *infisical.Entry) bool { return !wanted(e.Secret) })
	survey.Unread = nil
	err = client.Sync(ctx, survey, func(*infisical.Entry) (bool, error) { return true, nil })
	return summariseSurvey(survey), err
}

// providerWithDirectory returns the identity provider if it stores its users and clients itself, so that only a
// bootstrap brings them in step with croft.yaml. Otherwise it returns nil.
func providerWithDirectory(graph *plan.Graph) *plan.Component {
	provider := graph.Running(plan.IdentityProvider)
	if provider == nil || provider.Directory == nil {
		return nil
	}
	return provider
}
