package ops

import (
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// followAuthority returns the certificate authority of croft.yaml as the successor of the one in the folder's tree.
func (p Project) followAuthority(dir string, s *spec.Spec, wanted plan.CertificateAuthority) plan.CertificateAuthority {
	last, found := repo.LastAuthority(dir, s)
	if !found {
		return wanted
	}
	if p.forgetsAuthorities {
		// An authority that this very render replaces is still needed, and stays.
		last.FormerRoots, last.FormerPrivateCA, last.FormerHTTP = nil, false, false
	}
	return wanted.Succeeding(last)
}

func (r repository) warnOfFormerAuthority() {
	if r.tree.TrustsFormerAuthority() {
		r.Frontend.Warn("pods trust a former certificate authority too, so that the login lasts until the new " +
			"certificates are issued; once this is pushed and " + r.Croft + " status finds nothing wrong, run: " +
			r.Croft + " render --forget-authorities (first take any mount of a Secret APP-ca out of your charts " +
			"and manifests, unless the new authority needs one too)")
	}
}
