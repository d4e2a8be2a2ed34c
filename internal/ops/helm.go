package ops

import (
	"context"
	"path/filepath"

	"github.com/croft/croft/internal/check/charts/helm"
	"github.com/croft/croft/internal/programs"
	"github.com/croft/croft/internal/programs/imagelock"
)

// helmClient obtains the pinned helm, and returns a client for one check, whose charts are kept beside the programs.
func (p Project) helmClient(ctx context.Context) (*helm.Client, error) {
	program, err := p.obtain(ctx, "helm")
	if err != nil {
		return nil, err
	}
	cache, err := programs.DefaultDir()
	if err != nil {
		return nil, err
	}
	return &helm.Client{
		Program: program.Command[0], Cache: filepath.Join(cache, "charts"), Logins: imagelock.OwnLogins,
	}, nil
}
