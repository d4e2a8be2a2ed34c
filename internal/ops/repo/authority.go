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
	inFolder := func(path string) string {
		text, _ := textfile.Load(filepath.Join(dir, path), textfile.MiB) // a render reports a file that is damaged
		return text
	}
	if last, found = tree.LastAuthority(inFolder, acmeServer(s)); found {
		return last, true
	}
	return committedAuthority(dir, s)
}

func acmeServer(s *spec.Spec) string {
	if s.Certificates == nil {
		return ""
	}
	return s.Certificates.Server
}

func committedAuthority(dir string, s *spec.Spec) (last plan.CertificateAuthority, found bool) {
	h := history.Open(dir)
	if !h.Readable {
		return last, false
	}
	return tree.LastAuthority(func(path string) string { return h.At("HEAD", path).Text }, acmeServer(s))
}

// HasUncommittedAuthority reports whether the folder's tree has another authority than the last commit's.
func HasUncommittedAuthority(dir string, s *spec.Spec) bool {
	rendered, isRendered := LastAuthority(dir, s)
	committed, isCommitted := committedAuthority(dir, s)
	differs := rendered.ID != committed.ID || rendered.Revision() != committed.Revision()
	return isRendered && isCommitted && differs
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
