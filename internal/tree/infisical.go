package tree

import (
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets/infisical"
)

func (c Cluster) renderNeeds(plan.Secret) bool { return true }

// Filings lists where in Infisical the tree expects each secret, by folder and key.
func (c Cluster) Filings() ([]infisical.Filing, error) { return nil, nil }
