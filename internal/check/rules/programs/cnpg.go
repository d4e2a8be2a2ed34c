package programs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

const reloadLabel = "cnpg.io/reload"

var cnpgReloadLabel = &check.Rule{
	Name:    "cnpg-reload-label",
	Summary: "CloudNativePG does not watch the Secret that holds a role's password.",
	Doc: `The operator watches only its own Secrets and those with the label cnpg.io/reload. When any other changes,
clients get the new password and PostgreSQL keeps the old one, until something else wakes the operator.

It is a warning, for the Secrets of managed roles, DatabaseRoles, the bootstrap owner and the superuser. Where an
ExternalSecret, a SealedSecret or an InfisicalStaticSecret makes the Secret, the rule reads the labels that it passes
on.`,
	Run: func(p *check.Pass) {
		seen := map[fluxbuild.ID]bool{}
		for _, role := range databaseRoles(p) {
			id := charts.Beside(role.by, "Secret", role.secret.Text())
			if id.Name == "" || seen[id] {
				continue
			}
			seen[id] = true
			recipe, known := recipeOf(p, id)
			mayBeReloadLabel := func(key string) bool { return key == reloadLabel || !model.LiteralIn(key) }
			labelsKnown := known && recipe.labels.Type() != fluxbuild.String
			if labelsKnown && !slices.ContainsFunc(recipe.labels.Keys(), mayBeReloadLabel) {
				fix := fmt.Sprintf(`Add %s: "true" under %s.`, reloadLabel, recipe.labels.Path())
				p.Report(check.Warning, recipe.maker.Get("metadata", "name"), fix,
					"%s holds the password of the role %s but lacks the label %s, so a new password is not applied",
					id, role.name, reloadLabel)
			}
		}
	},
}

var databaseIncomplete = &check.Rule{
	Name:    "database-incomplete",
	Summary: "A CloudNativePG database lacks its cluster, its role, the role's password or a way in for its tenant.",
	Doc: `A Database needs a Cluster in its own namespace, and an owner: a DatabaseRole, a managed role or the Cluster's
bootstrap owner. A role's password is in a Secret in that namespace, with the keys username and password, and the
username must be the role's name. Flux applies all of these without complaint, and the operator then retries for ever.

It is an error if the owner, the Secret or one of its keys is missing, or if the username differs. A Cluster that starts
from a backup or from SQL may have any role, and so may one with a role that can make others.

It is a warning if network policies keep the tenant from the Cluster. The tenant is a namespace that has the name of
the Database or of its owner, or whose pods read a Secret with the name of the owner's. Where the Cluster's address can
be read, netpol-blocks-traffic reports it instead.` + check.DoubtDoc,
	Run: runDatabaseIncomplete,
}

// A databaseCheck holds what the checks of one cluster's databases share.
type databaseCheck struct {
	*check.Pass
	// roles holds each Cluster's roles by name, and vague the names among them that are not known.
	roles map[fluxbuild.ID]map[string]databaseRole
	vague map[fluxbuild.ID][]string
}

func runDatabaseIncomplete(p *check.Pass) {
	d := databaseCheck{
		Pass:  p,
		roles: map[fluxbuild.ID]map[string]databaseRole{},
		vague: map[fluxbuild.ID][]string{},
	}
	for _, role := range databaseRoles(p) {
		if d.roles[role.cluster] == nil {
			d.roles[role.cluster] = map[string]databaseRole{}
		}
		if _, declared := d.roles[role.cluster][role.name]; !declared || role.secret.Exists() {
			d.roles[role.cluster][role.name] = role
		}
		if !fluxbuild.Known(role.name + role.cluster.Name + role.cluster.Namespace) {
			key := fluxbuild.ID{Target: role.cluster.Target}
			d.vague[key] = append(d.vague[key], role.name)
		}
		if role.secret.Text() != "" && role.by.Namespace != "" {
			d.checkPassword(role)
		}
	}
	for _, o := range p.OfType(cnpgDatabaseType, cnpgRoleType) {
		switch id := clusterOfTenant(o); {
		case id.Name == "" || id.Namespace == "" || o.Get("spec", "ensure").Text() == "absent":
		case p.Find(id) == nil:
			d.checkClusterIsMade(o, id)
		case o.Type == cnpgDatabaseType:
			d.checkOwner(o, p.Find(id))
		}
	}
	d.checkTenants()
}

// reportMissing reports what an object lacks, unless a build fails. doubts are those that only this rule knows of.
func (d databaseCheck) reportMissing(
	by *fluxbuild.Object, id fluxbuild.ID, at fluxbuild.Value, fix, message string, doubts ...fluxbuild.Doubt,
) {
	if !d.Unseen().Failed {
		doubt := cmp.Or(d.Unchecked(), d.valuesNaming(id), d.UnseenMaker(id), model.Dormant(by), cmp.Or(doubts...))
		d.ReportUnless(doubt, nil, at, fix, "%s", message)
	}
}

// valuesNaming doubts that something is missing if a release beside it has its name in the values.
func (d databaseCheck) valuesNaming(id fluxbuild.ID) fluxbuild.Doubt {
	isName := func(v fluxbuild.Value) bool { return v.Text() == id.Name }
	for _, r := range d.Releases() {
		beside := r.InstallTarget == id.Target && r.InstallNamespace == id.Namespace
		if beside && slices.ContainsFunc(r.Values.Strings(id.Name), isName) {
			return fluxbuild.Unless("the chart of %s makes it", r.ID).Strongly()
		}
	}
	return fluxbuild.Doubt{}
}

func (d databaseCheck) checkClusterIsMade(o *fluxbuild.Object, id fluxbuild.ID) {
	mayMakeIt := func(r *charts.Release) bool {
		return !r.Rendered() && r.InstallTarget == id.Target && r.InstallNamespace == id.Namespace
	}
	if d.MayExist(id) || slices.ContainsFunc(d.Releases(), mayMakeIt) {
		d.Skip(o.String(), "its Cluster is not in git as an object, so the owners of its databases were not checked")
		return
	}
	message := fmt.Sprintf("%s belongs to %s, which nothing applies", o.ID, id)
	fix := "Correct the name, or add it. " + check.DeclareOutside
	doubt := cmp.Or(d.Unchecked(), model.FromOutside.Strongly())
	for _, cluster := range d.OfType(cnpgClusterType) {
		if cluster.Target == id.Target && cluster.Name == id.Name {
			fix, doubt = "Move it to the Cluster's namespace, "+cluster.Namespace+".", fluxbuild.Doubt{}
		}
	}
	d.reportMissing(o, id, o.Get("spec", "cluster", "name"), fix, message, doubt)
}

func (d databaseCheck) checkOwner(database, cluster *fluxbuild.Object) {
	owner := database.Get("spec", "owner")
	name := owner.Text()
	if name == "" || !owner.Known() {
		return
	}
	_, declared := d.roles[cluster.ID][name]
	isBuiltIn := strings.HasPrefix(name, "pg_") || name == "streaming_replica"
	exists := declared || isBuiltIn || d.Outside(charts.Beside(database, cnpgRoleType, name))
	mayBeOwner := func(other string) bool { return fluxbuild.MayEqual(other, name) }
	if exists || slices.ContainsFunc(d.vague[fluxbuild.ID{Target: cluster.Target}], mayBeOwner) {
		return
	}
	if mayBringRole(cluster, name) {
		d.Skip(database.String(), "its owner is not declared, and may come from the Cluster's backup or SQL")
		return
	}
	message := fmt.Sprintf("%s is owned by the role %s, which %s does not have", database.ID, name, cluster.ID)
	var names []string
	for other := range d.roles[cluster.ID] {
		names = append(names, other)
	}
	if near, ok := suggest.Closest(name, names); ok {
		message += fmt.Sprintf(" (did you mean %q?)", near)
	}
	d.reportMissing(database, charts.Beside(database, cnpgRoleType, name), owner,
		"Add a DatabaseRole, or an entry under the Cluster's managed.roles.", message,
		d.roleMadeBySQL(cluster), d.UnseenEditor(cluster.ID))
}

// roleMadeBySQL doubts that a Cluster has only the roles in git. Any job with the right password can make one.
func (d databaseCheck) roleMadeBySQL(cluster *fluxbuild.Object) fluxbuild.Doubt {
	mayMakeRoles := cluster.Get("spec", "enableSuperuserAccess").True()
	for _, role := range d.roles[cluster.ID] {
		mayMakeRoles = mayMakeRoles || role.spec.Get("superuser").True() || role.spec.Get("createrole").True()
	}
	if !mayMakeRoles {
		return fluxbuild.Doubt{}
	}
	return fluxbuild.Unless("a client makes the role with SQL").Strongly()
}

// secretsMadeByHand doubts that a Secret is missing where several that pods need are not in git either, and none that
// is has nearly its name.
func (d databaseCheck) secretsMadeByHand(id fluxbuild.ID) fluxbuild.Doubt {
	isNear := func(s *fluxbuild.Store) bool { return s.Namespace == id.Namespace && suggest.IsSlip(id.Name, s.Name) }
	others := map[string]bool{}
	for _, u := range d.Uses() {
		isNeeded := u.Store.Type == "Secret" && u.Store.Name != id.Name && !u.Optional
		if isNeeded && len(others) < 2 && !d.MayExist(u.Store) && d.OddsOfMaking(u.Store) <= model.Unlikely {
			others[u.Store.Name] = true
		}
	}
	isHabit := len(others) == 2 && !slices.ContainsFunc(d.Stores(), isNear)
	return fluxbuild.Unless("it is made by hand, as others here seem to be").If(isHabit)
}

// isGenerated reports whether a generator makes a Secret, though with a hash in its name.
func (d databaseCheck) isGenerated(id fluxbuild.ID) bool {
	return slices.ContainsFunc(d.OfType(id.Type), func(o *fluxbuild.Object) bool {
		name, hashed := o.Unhashed()
		return hashed && charts.Beside(o, o.Type, name) == id
	})
}

// unused doubts that the operator reads a role's Secret. A replica has the roles of its source.
func (d databaseCheck) unused(role databaseRole) fluxbuild.Doubt {
	cluster := d.Find(role.cluster)
	mayBeReplica := cluster != nil && cluster.Get("spec", "replica").Exists() &&
		cluster.Get("spec", "replica", "enabled").Text() != "false"
	return cmp.Or(model.Dormant(role.by), fluxbuild.Unless("the Cluster stays a replica").If(mayBeReplica))
}

func (d databaseCheck) checkPassword(role databaseRole) {
	id := charts.Beside(role.by, "Secret", role.secret.Text())
	store := d.Store(id)
	if store == nil {
		message := fmt.Sprintf("the role %s takes its password from %s, which nothing makes", role.name, id)
		switch {
		case d.MayExist(id):
		case d.isGenerated(id):
			d.ReportUnless(cmp.Or(d.unused(role), d.NamedMaker(id)), nil, role.secret,
				"Set disableNameSuffixHash, or add a nameReference for this field under configurations.",
				"%s: the generator adds a hash to that name, and kustomize does not rewrite this reference", message)
		default:
			d.reportMissing(role.by, id, role.secret, "Add it, or correct the name. "+check.DeclareOutside, message,
				d.unused(role), fluxbuild.Unless("it needs no new password").If(role.optional), d.secretsMadeByHand(id))
		}
		return
	}
	doubt := func() fluxbuild.Doubt { return cmp.Or(d.unused(role), d.UnseenEditor(id)) }
	for _, key := range []string{"username", "password"} {
		if _, ok := store.Data[key]; !ok && store.Closed {
			d.ReportUnless(doubt(), nil, role.secret, "Give it the keys username and password.",
				"%s, for the role %s, has no key %q", id, role.name, key)
		}
	}
	username := store.Data["username"]
	if recipe, known := recipeOf(d.Pass, id); known && recipe.data.Get("username").Exists() {
		username = recipe.data.Get("username")
	}
	bothKnown := username.Exists() && model.LiteralIn(username.Text()) && model.LiteralIn(role.name)
	if bothKnown && strings.TrimSpace(username.Text()) != role.name {
		d.ReportUnless(doubt(), nil, role.secret, "Make the Secret's username the same as the role's name.",
			"the username in %s is not %s, so the operator does not set the role's password", id, role.name)
	}
}
