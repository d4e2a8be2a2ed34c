package ops

import (
	"fmt"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/grafana"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/spec"
)

// maxChangedNames is how many people a message names before it only counts them.
const maxChangedNames = 5

// peopleOf returns who signs in to a platform.
func peopleOf(s *spec.Spec) secrets.People {
	people := secrets.People{Provider: string(s.Auth.Provider), Groups: s.SignInGroups()}
	for _, name := range s.UserOrder {
		user := s.Users[name]
		people.Users = append(people.Users, plan.User{Name: name, Email: user.Email, Groups: user.Groups})
	}
	return people
}

// whyEveryoneSignsIn completes the sentence "Everyone signs in again, because ...". It is empty if nobody has to.
func whyEveryoneSignsIn(change secrets.PeopleChange) string {
	switch {
	case change.FormerProvider != "":
		return "the provider has changed"
	case len(change.Changed) > maxChangedNames:
		return fmt.Sprintf("of changes to %d users or groups", len(change.Changed))
	case len(change.Changed) > 0:
		return "of the change to " + prose.List(change.Changed)
	}
	return ""
}

// reportLocalPeople says what an up has done to the people of the platform on this machine.
func (p Project) reportLocalPeople(change secrets.PeopleChange, target TargetKind) {
	if reason := whyEveryoneSignsIn(change); reason != "" {
		fmt.Fprintf(p.Frontend.Progress, "Everyone signs in again, because %s.\n", reason)
	}
	for _, handover := range change.Handovers {
		if handover.LooksLikeRename {
			p.Frontend.Warn(p.describeRename(handover, spec.Dex, target))
		}
	}
}

// reportPeople says what a render will do to the cluster's people. wentBack is set if git had undone a sign-out.
func (r repository) reportPeople(change secrets.PeopleChange, wentBack bool) {
	reason := whyEveryoneSignsIn(change)
	if reason == "" && wentBack {
		reason = "git has undone a change to the people or a sign-out"
	}
	if reason == "" {
		return
	}
	if r.usesInfisical() {
		r.Frontend.Warn(fmt.Sprintf("everyone has to sign in again, because %s; their sessions end only once "+
			"Infisical has the new %s, so run: %s secrets sync --overwrite", reason, secrets.SessionKey.Name, r.Croft))
	} else {
		r.announceSignIn(reason)
	}

	provider := r.spec.Auth.Provider
	if change.FormerProvider != "" {
		r.Frontend.Warn(r.describeNewProvider(change.FormerProvider))
	}
	for _, handover := range change.Handovers {
		if handover.LooksLikeRename {
			r.Frontend.Warn(r.describeRename(handover, provider, Cluster))
		}
	}
	locksOut := change.FormerProvider != "" || len(change.Handovers) > 0
	if dashboards := r.plan.Running(plan.Dashboards); dashboards != nil && locksOut {
		r.Frontend.Warn(describeLockOut(change, dashboards.Name))
	}
}

func (r repository) announceSignIn(reason string) {
	fmt.Fprintf(r.Frontend.Progress, "Once this is pushed, everyone signs in again, because %s.\n", reason)
}

func (p Project) describeRename(handover secrets.Handover, provider spec.Provider, target TargetKind) string {
	cost := fmt.Sprintf("%s's passkeys stay with the old name, so after the push run %s bootstrap, and then "+
		"%[2]s users link %s", handover.From, p.Croft, handover.To)
	if provider == spec.Dex {
		cost = fmt.Sprintf("%s has a new password, which %s secrets get %s %s prints",
			handover.To, p.Croft, plan.UserPassword(handover.To).Name, target.Flag())
	}
	return fmt.Sprintf("%s has the address of %s, who is gone, which looks like a rename. A new name is a new person: "+
		"apps keep %[2]s's data under the old name, and %s. To keep the account, change the name back to %[2]s",
		handover.To, handover.From, cost)
}

func (r repository) describeNewProvider(former string) string {
	cost := fmt.Sprintf("passwords no longer work, so after the push run %s bootstrap, and then "+
		"%[1]s users link NAME for each user", r.Croft)
	if r.spec.Auth.Provider == spec.Dex {
		cost = fmt.Sprintf("passkeys no longer work, and each user has a password, "+
			"which %s secrets get users/NAME --cluster prints", r.Croft)
	}
	return fmt.Sprintf("auth.provider was %s, and is %s: %s. Apps with login: oidc see everyone as a new person. "+
		"To keep their accounts, change the provider back", former, r.spec.Auth.Provider, cost)
}

// describeLockOut is for a component that refuses a new account while an old one has its name or address.
func describeLockOut(change secrets.PeopleChange, component string) string {
	who := "everyone who has used it"
	if change.FormerProvider == "" {
		var takers []string
		for _, handover := range change.Handovers {
			takers = append(takers, handover.To)
		}
		who = prose.List(takers)
	}
	return fmt.Sprintf("%s refuses %s while an earlier account there has their address. After the push, free those "+
		"accounts' names and addresses with:\n  %s", component, who, grafana.FreeAccountsCommand)
}
