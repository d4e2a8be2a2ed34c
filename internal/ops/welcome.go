package ops

import (
	"maps"
	"slices"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

// A Welcome says what up has done, where to go, and how to sign in.
type Welcome struct {
	Target     TargetKind
	Components health.Components
	Links      []Link
	// NewRecords lists the DNS records that a server did not need before.
	NewRecords []DNSRecord
	// UnusedImages names the apps that would run if images did.
	UnusedImages []string
	// Fresh is false if the platform was running already. Changes then says what this up did to it.
	Fresh   bool
	Changes Changes
	// Foreground is set if the platform lasts only as long as this up.
	Foreground bool

	User Account
	// Password is the user's. It is set only the first time.
	Password string
	// NewUsers lists the others whose password this up has made.
	NewUsers []Account

	// CA is the path of the certificate of the local authority, which can vouch only for Domain, or of a server's
	// private CA. It is empty if neither is in use.
	CA, Domain string
	// PublicByACME is set if a server's public hosts do not depend on that CA.
	PublicByACME bool
	// AwaitedCertificates lists the names for which ACME has yet to issue one.
	AwaitedCertificates []string
	// NewCA is set if this up has replaced an earlier authority.
	NewCA bool
}

// Changes names the programs that an up has touched.
type Changes struct {
	Started, Restarted, Reloaded, Stopped, Scheduled []string
}

// A Link is a page worth visiting.
type Link struct {
	Title, URL string
}

// An Account is a user of croft.yaml.
type Account struct {
	Name, Email string
	// PasswordSecret names the secret that holds the password, where there are passwords.
	PasswordSecret string
}

// welcome calls show once. The state folder records that the password was shown only after it has been.
func welcome(state local.State, s *spec.Spec, run local.Run, records []DNSRecord, show func(Welcome)) error {
	user := firstUser(s)
	w := Welcome{
		NewRecords:   records,
		Target:       kindOf(state),
		Components:   run.Status.Components,
		Links:        links(s, run.Status.Components),
		UnusedImages: unusedImages(s),
		Fresh:        run.Fresh,
		Changes:      Changes(run.Changes),
		Foreground:   run.Ended != nil,
		User:         user,
		NewUsers:     slices.DeleteFunc(newUsers(s, run), func(other Account) bool { return other == user }),
		CA:           state.CA(),
		Domain:       string(s.Domain),
		NewCA:        run.NewCA,
	}
	w.PublicByACME, w.AwaitedCertificates = s.Certificates != nil, run.AwaitedCertificates
	values, err := state.Secrets().Load()
	if err != nil {
		return err
	}
	shown := false
	err = state.Introduce(func() {
		w.Password, shown = values[user.PasswordSecret], true
		show(w)
	})
	if err == nil && !shown {
		show(w)
	}
	return err
}

func unusedImages(s *spec.Spec) (apps []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Apps)) {
		if app := s.Apps[name]; app.Image != "" && app.Local == nil && !s.Up.Images {
			apps = append(apps, name)
		}
	}
	return apps
}

func account(s *spec.Spec, name string) Account {
	return Account{Name: name, Email: s.Users[name].Email, PasswordSecret: plan.UserPassword(name).Name}
}

// firstUser returns the first who is an administrator or a user, since the others reach little. There
// is always an administrator.
func firstUser(s *spec.Spec) Account {
	isInDefaultGroup := func(name string) bool { return s.Users[name].In(spec.DefaultGroups()...) }
	return account(s, s.UserOrder[slices.IndexFunc(s.UserOrder, isInDefaultGroup)])
}

func newUsers(s *spec.Spec, run local.Run) (accounts []Account) {
	for _, name := range s.UserOrder {
		if user := account(s, name); slices.Contains(run.NewSecrets, user.PasswordSecret) {
			accounts = append(accounts, user)
		}
	}
	return accounts
}

// links lists the pages of the components that are ready.
func links(s *spec.Spec, components health.Components) (pages []Link) {
	titles := map[string]string{}
	for _, definition := range platform.Definitions(s) {
		if definition.Linked() {
			titles[definition.Name] = definition.Title
		}
	}
	for _, c := range components {
		if c.State == health.Ready && titles[c.Name] != "" {
			pages = append(pages, Link{Title: titles[c.Name], URL: c.URL})
		}
	}
	return pages
}
