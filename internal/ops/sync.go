package ops

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/croft/croft/internal/secrets/infisical"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

// SyncOptions says what a sync may write.
type SyncOptions struct {
	// Selection is the user's. Only a cluster has anything to sync, so it is meant unless Local is set.
	Selection Selection
	// Check writes nothing.
	Check bool
	// Overwrite replaces a value that differs without asking.
	Overwrite bool
}

// A SyncResult says what a sync found and did, even if it then failed.
type SyncResult struct {
	// Skipped says why there was nothing to sync, if so.
	Skipped string
	Survey  Survey
	// CopiesDiffer is set if the sync ended with different values in the copies of one secret. It has to be shown even
	// after an interrupt.
	CopiesDiffer error
}

// SyncSecrets copies the cluster's secrets to Infisical.
func (p Project) SyncSecrets(ctx context.Context, options SyncOptions) (SyncResult, error) {
	if options.Selection.Local {
		return SyncResult{Skipped: "croft up keeps its secrets on this machine"}, nil
	}
	if options.Selection.Server {
		return SyncResult{Skipped: p.Croft + " serve reads " + SecretsFile + " itself"}, nil
	}
	r, err := p.loadRepository()
	if err != nil {
		return SyncResult{}, err
	}
	if !r.usesInfisical() {
		return SyncResult{Skipped: "with the SOPS store, " + p.Croft + " render writes the secrets into the tree"}, nil
	}
	if err := r.checkSecrets(); err != nil {
		return SyncResult{}, err
	}
	store, err := sopsfile.Open(p.Dir)
	if err != nil {
		return SyncResult{}, err
	}
	values, err := store.Load()
	if err != nil {
		return SyncResult{}, err
	}
	client, survey, err := r.surveyInfisical(ctx, values)
	if err != nil {
		return SyncResult{}, err
	}
	if !options.Check {
		err = client.Sync(ctx, survey, func(entry *infisical.Entry) (bool, error) {
			if options.Overwrite {
				return true, nil
			}
			return p.askToOverwrite(entry)
		})
	}

	result := SyncResult{Survey: summariseSurvey(survey)}
	switch {
	case errors.Is(err, infisical.ErrSplit):
		result.CopiesDiffer = err
		return result, fmt.Errorf("to make the copies equal, run: %s secrets sync --overwrite", p.Croft)
	case err != nil:
		return result, err
	case !result.Survey.InSync:
		remedies := strings.Join(p.remedies(survey.Entries), "\n  ")
		return result, UnhealthyError("Infisical is not in step:\n  " + remedies)
	}
	return result, nil
}

func (p Project) askToOverwrite(entry *infisical.Entry) (bool, error) {
	return p.Frontend.Ask(fmt.Sprintf("%s has another value in Infisical, at %s.\nOverwrite it with the one in %s?",
		entry.Secret.Name, pathsOf(entry, infisical.Differs), SecretsFile))
}
