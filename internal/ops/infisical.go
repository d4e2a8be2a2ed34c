package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/infisical"
	"github.com/croft/croft/internal/spec"
)

// The supplied secrets with which croft itself signs in to Infisical.
const (
	syncClientID     = "INFISICAL_SYNC_CLIENT_ID"
	syncClientSecret = "INFISICAL_SYNC_CLIENT_SECRET"
)

// A Survey says how Infisical compared with the secrets file.
type Survey struct {
	// Copies lists those that were not in step at first.
	Copies []SecretCopy
	// Unread lists the keys in croft's folders that nothing reads.
	Unread []string
	// InSync is set if every copy is in sync now.
	InSync bool
}

// A SecretCopy is one of the places in Infisical where a secret belongs.
type SecretCopy struct {
	Path, State string
}

func summariseSurvey(survey *infisical.Survey) Survey {
	summary := Survey{Unread: survey.Unread, InSync: true}
	for _, entry := range survey.Entries {
		for _, place := range entry.Copies {
			summary.InSync = summary.InSync && place.State.UpToDate()
			if place.State != infisical.InSync {
				summary.Copies = append(summary.Copies, SecretCopy{Path: place.Path(), State: string(place.State)})
			}
		}
	}
	return summary
}

func (r repository) usesInfisical() bool { return r.spec.Secrets.Store == spec.Infisical }

// surveyInfisical signs in, and compares what Infisical holds with the values. It writes nothing.
func (r repository) surveyInfisical(
	ctx context.Context, values secrets.Values,
) (*infisical.Client, *infisical.Survey, error) {
	storedSecrets, err := r.tree.StoredSecrets()
	if err != nil {
		return nil, nil, r.locate(err)
	}
	for _, storedSecret := range storedSecrets {
		if err := r.checkReadyToSync(storedSecret.Secret, values); err != nil {
			return nil, nil, err
		}
	}
	client, err := r.signInToInfisical(ctx, values)
	if err != nil {
		return nil, nil, err
	}
	survey, err := client.Survey(ctx, storedSecrets, values)
	return client, survey, err
}

func (r repository) checkReadyToSync(secret plan.Secret, values secrets.Values) error {
	// The user may have entered a supplied secret in Infisical's console alone.
	renderMakesIt := secret.Given() == "" || values[secret.Given()] != ""
	if values[secret.Name] == "" && renderMakesIt {
		return fmt.Errorf("%s has not been made yet; run %s render first", secret.Name, r.Croft)
	}
	return values.Check(secret)
}

func (r repository) signInToInfisical(ctx context.Context, values secrets.Values) (*infisical.Client, error) {
	var commands []string
	for _, name := range []string{syncClientID, syncClientSecret} {
		if values[name] == "" {
			commands = append(commands, r.setCommand(name, Cluster))
		}
	}
	if len(commands) > 0 {
		return nil, errors.New("croft signs in to Infisical as a machine identity with Universal Auth; " +
			"make one that may write, then run:\n  " + strings.Join(commands, "\n  "))
	}
	client, err := infisical.Connect(ctx, infisical.Options{
		Address:      r.spec.Secrets.Address,
		Project:      r.spec.Secrets.Project,
		Environment:  r.spec.Secrets.Environment,
		ClientID:     values[syncClientID],
		ClientSecret: values[syncClientSecret],
		Progress:     r.Frontend.Progress,
	})
	if errors.Is(err, infisical.ErrCredentials) {
		return nil, fmt.Errorf("%w, so check %s and %s first", err, syncClientID, syncClientSecret)
	}
	return client, err
}

// infisicalProblems says what in Infisical would keep the cluster from becoming ready. It writes nothing, and with
// the SOPS store it finds nothing.
func (r repository) infisicalProblems(ctx context.Context, values secrets.Values) []string {
	if !r.usesInfisical() {
		return nil
	}
	_, survey, err := r.surveyInfisical(ctx, values)
	if err != nil {
		// The cluster may reach what this machine cannot, and the rollout names a key that is missing.
		r.Frontend.Warn(fmt.Sprintf("the secrets in Infisical were not checked: %v", err))
		return nil
	}
	// A supplied value that was changed in the console, in every copy, serves the cluster as well as the file's.
	servesCluster := func(entry *infisical.Entry) bool {
		return entry.Secret.Given() != "" && !entry.CopiesDiffer() && len(entry.Paths(infisical.Missing)) == 0
	}
	return r.remedies(slices.DeleteFunc(survey.Entries, servesCluster))
}

// refusedIdentities tries each tier's credentials once. Its operator would try until Infisical locked the identity.
func (r repository) refusedIdentities(ctx context.Context, values secrets.Values) (problems []string) {
	tried := map[string]bool{}
	for _, unit := range r.plan.Units {
		tier := unit.Tier
		if tier == nil || tried[tier.ID] {
			continue
		}
		tried[tier.ID] = true
		identity := infisical.Options{
			Address:      r.spec.Secrets.Address,
			ClientID:     values[tier.ID],
			ClientSecret: values[tier.Secret],
			Progress:     r.Frontend.Progress,
		}
		if identity.ClientID == "" || identity.ClientSecret == "" {
			continue
		}
		if infisical.RejectsCredentials(ctx, identity) {
			problems = append(problems, fmt.Sprintf("Infisical refuses %s and %s; correct them with %s secrets set, "+
				"and let this machine's address use them", tier.ID, tier.Secret, r.Croft))
		}
	}
	return problems
}

// remedies says what to do about the entries that are not in step.
func (p Project) remedies(entries []*infisical.Entry) []string {
	var lines, unsynced []string
	for _, entry := range entries {
		if line := p.manualRemedy(entry); line != "" {
			lines = append(lines, line)
		} else if len(entry.Paths(infisical.Missing)) > 0 {
			unsynced = append(unsynced, entry.Secret.Name)
		}
	}
	if len(unsynced) == 0 {
		return lines
	}
	subject := unsynced[0] + " is"
	if len(unsynced) > 1 {
		subject = fmt.Sprintf("%s and %d more are", unsynced[0], len(unsynced)-1)
	}
	return append(lines, fmt.Sprintf("%s not in Infisical yet; run %s secrets sync", subject, p.Croft))
}

// manualRemedy says what to do about an entry that a plain sync would not put right, or returns "".
func (p Project) manualRemedy(entry *infisical.Entry) string {
	name, supplied := entry.Secret.Name, entry.Secret.Recipe == plan.Supplied
	sync, set := p.Croft+" secrets sync", p.setCommand(entry.Secret.Given(), Cluster)
	toEnter := "it"
	if !supplied {
		set += ", render"
		toEnter = "what rclone obscure makes of " + entry.Secret.Given()
	}
	missing, differs := pathsOf(entry, infisical.Missing), pathsOf(entry, infisical.Differs)
	switch {
	case len(entry.Paths(infisical.AwaitingApproval)) > 0:
		return fmt.Sprintf("%s is held for approval; approve it in Infisical's console, then run %s again", name, sync)
	case differs != "" && !entry.Known():
		return fmt.Sprintf("%s has different values at %s; make them equal in Infisical's console, or run %s and sync",
			name, differs, set)
	case differs != "" && supplied:
		return fmt.Sprintf("%s has another value at %s; %s --overwrite replaces it, or %s changes the file's",
			name, differs, sync, set)
	case differs != "":
		return fmt.Sprintf("%s has another value at %s; %s --overwrite replaces it", name, differs, sync)
	case missing != "" && !entry.Known():
		return fmt.Sprintf("%s is missing at %s; enter %s in Infisical's console, or run %s and sync",
			name, missing, toEnter, set)
	}
	return ""
}

func pathsOf(entry *infisical.Entry, state infisical.State) string {
	return strings.Join(entry.Paths(state), " and ")
}
