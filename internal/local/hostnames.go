package local

// urls returns the first address of the unit's route, and the others.
func (e *expander) urls() (first string, others []string) {
	all := e.unit.Route.URLs()
	return e.text(all[0]), e.texts(all[1:])
}

// hostsBeyondWildcard lists the names that an ingress's certificate needs besides its wildcard.
func (e *expander) hostsBeyondWildcard() (names []string) {
	// An app that comes and goes, as with a missing secret, then does not restart the ingress.
	for _, c := range e.plan.Declared() {
		if c.Route == nil || c.Route.Exposure.Ingress() != e.unit.Role {
			continue
		}
		for _, certificate := range e.plan.Site.HostCertificates(c) {
			names = append(names, e.text(certificate.Host.Text()))
		}
	}
	return names
}
