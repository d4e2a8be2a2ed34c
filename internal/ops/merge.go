package ops

import (
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

// MergeOptions says where secrets are taken from.
type MergeOptions struct {
	// Selection is the user's. Only a cluster's secrets are in git, so they are meant unless Local is set.
	Selection Selection
	// Commit, if set, is the one to take missing secrets from. It then counts as their side.
	Commit string
	// Ours and Theirs name the secrets for which the user wants that side's value.
	Ours, Theirs []string
}

// A MergeStep is one thing that was done to the secrets file.
type MergeStep = repo.MergeStep

// MergeSecrets makes the cluster's secrets file whole again from git. It puts back a file that is gone, joins both
// sides of a merge, and brings back the secrets that are lost. It says what it did, even if it then failed.
func (p Project) MergeSecrets(options MergeOptions) ([]MergeStep, error) {
	if options.Selection.Local {
		return nil, UsageError("the secrets of croft up are not in git, so there is nothing to merge")
	}
	dir, err := p.Path()
	if err != nil {
		return nil, err
	}
	steps, err := repo.PutBackSecretsFile(dir, p.Croft)
	if err != nil {
		return nil, err
	}
	choices := sopsfile.Choices{Ours: options.Ours, Theirs: options.Theirs}
	if options.Commit != "" {
		taken, err := repo.BringBackFrom(dir, options.Commit, choices)
		return append(steps, taken...), err
	}
	joined, err := repo.JoinSecrets(dir, p.Croft, choices)
	if steps = append(steps, joined...); err != nil {
		return steps, err
	}

	r, err := p.loadRepository()
	if err != nil && len(steps) > 0 {
		// croft.yaml may well be conflicted still, and the render that follows looks for lost secrets too.
		p.Frontend.Warn(err.Error())
		return steps, nil
	}
	if err != nil {
		return nil, err
	}
	taken, err := r.tree.BringBackLost()
	return append(steps, taken...), r.locate(err)
}

// checkSecrets fails if secrets that were in use are gone.
func (r repository) checkSecrets() error { return r.locate(r.tree.CheckSecrets()) }
