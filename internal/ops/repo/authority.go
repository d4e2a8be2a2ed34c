package repo

import (
	"path/filepath"

	"github.com/croft/croft/internal/ops/history"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/textfile"
	"github.com/croft/croft/internal/tree"
)

// LastAuthority returns the certificate authority that the folder has been rendered with, if it has been. Git answers
// for a tree that was deleted or is in conflict.
func LastAuthority(dir string, s *spec.Spec) (last plan.CertificateAuthority, found bool) {
	var server string
	if s.Certificates != nil {
		server = s.Certificates.Server
	}
	inFolder := func(path string) string {
		text, _ := textfile.Load(filepath.Join(dir, path), textfile.MiB) // a render reports a file that is damaged
		return text
	}
	if last, found = tree.LastAuthority(inFolder, server); found {
		return last, true
	}
	h := history.Open(dir)
	if !h.Readable {
		return last, false
	}
	return tree.LastAuthority(func(path string) string { return h.At("HEAD", path).Text }, server)
}

// ForgetReplacedCAs is the change to the secrets that ends the trust in the private CAs before the present one.
func ForgetReplacedCAs(values secrets.Values) error {
	delete(values, plan.ReplacedAuthorities)
	return nil
}

// TrustsFormerAuthority reports whether the tree has pods trust an authority that no longer issues.
func (r Repository) TrustsFormerAuthority() bool {
	site := r.Plan.Site
	if site.Authority.FormerPrivateCA || len(site.Authority.FormerRoots) > 0 {
		return true
	}
	store, err := OpenSecrets(r.Dir, r.Croft)
	return err == nil && site.PrivateCA && store.Has(plan.ReplacedAuthorities)
}
