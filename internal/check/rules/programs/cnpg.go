package programs

import (
	"fmt"
	"slices"
	"strings"
	"sync"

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

It is an error if the owner, the Secret or one of its keys is missing, or if the username differs. It is a note where
something that croft cannot see may make what is missing: a chart, or an operator that it does not know.
A Cluster that starts from a backup or from SQL may have any role.

It is a warning if network policies keep the tenant from the Cluster. The tenant is a namespace that has the name of
the Database or of its owner, or whose pods read a Secret with the name of the owner's. Where the Cluster's address can
be read, netpol-blocks-traffic reports it instead.`,
	Run: runDatabaseIncomplete,
}

// A databaseCheck holds what the checks of one cluster's databases share.
type databaseCheck struct {
	*check.Pass
	// roles holds each Cluster's roles by name, and vague the names among them that are not known.
	roles map[fluxbuild.ID]map[string]databaseRole
	vague map[fluxbuild.ID][]string
	// makers is worked out only if something is missing.
	makers func() unseenMakers
}

func runDatabaseIncomplete(p *check.Pass) {
	d := databaseCheck{
		Pass:   p,
		roles:  map[fluxbuild.ID]map[string]databaseRole{},
		vague:  map[fluxbuild.ID][]string{},
		makers: sync.OnceValue(func() unseenMakers { return findUnseenMakers(p) }),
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

// unseenMakers holds the signs that something is made in a way that croft does not follow.
type unseenMakers struct {
	// words holds, as IDs without a type, each string in the releases and unknown custom resources of a namespace.
	// The empty name marks a namespace that has a release which is not rendered.
	words map[fluxbuild.ID]bool
	// hashed holds the generated Secrets by the names that they had before, and clusters the Clusters without
	// namespace.
	hashed   map[fluxbuild.ID]bool
	clusters map[fluxbuild.ID]*fluxbuild.Object
}

func findUnseenMakers(p *check.Pass) unseenMakers {
	u := unseenMakers{
		words:    map[fluxbuild.ID]bool{},
		hashed:   map[fluxbuild.ID]bool{},
		clusters: map[fluxbuild.ID]*fluxbuild.Object{},
	}
	followed := map[*fluxbuild.Object]bool{}
	for _, store := range p.Stores() {
		followed[store.Maker] = true
		if name, ok := store.Maker.Unhashed(); ok {
			u.hashed[charts.Beside(store.Maker, store.Type, name)] = true
		}
	}
	add := func(target, namespace string, within fluxbuild.Value) {
		for _, word := range within.Strings("") {
			u.words[fluxbuild.ID{Target: target, Namespace: namespace, Name: word.Text()}] = word.Text() != ""
		}
	}
	for _, o := range p.Objects {
		if o.Type == cnpgClusterType {
			u.clusters[fluxbuild.ID{Target: o.Target, Name: o.Name}] = o
		} else if isThirdParty(o) && !followed[o] && o.Group != cnpgGroup {
			add(o.Target, o.Namespace, o.Get())
		}
	}
	for _, r := range p.Releases() {
		for _, layer := range r.Layers {
			add(r.InstallTarget, r.InstallNamespace, layer)
		}
	}
	for _, r := range p.Releases() {
		if !r.Rendered() {
			u.words[fluxbuild.ID{Target: r.InstallTarget, Namespace: r.InstallNamespace}] = true
		}
	}
	return u
}

// isThirdParty reports whether an object is a custom resource of a project other than Kubernetes and Flux.
func isThirdParty(o *fluxbuild.Object) bool {
	isCustom := strings.Contains(o.Group, ".") && o.Kind != "CustomResourceDefinition"
	return isCustom && !strings.HasSuffix(o.Group, ".k8s.io") && !strings.HasSuffix(o.Group, ".fluxcd.io")
}

// mention reports whether a name stands in something of an object's namespace, or of none.
func (u unseenMakers) mention(o *fluxbuild.Object, name string) bool {
	return u.words[charts.Beside(o, "", name)] || u.words[fluxbuild.ID{Target: o.Target, Name: name}]
}

func (d databaseCheck) reportMissing(sure bool, at fluxbuild.Value, fix, message string) {
	if sure && d.Whole() {
		d.Report(check.Error, at, fix, "%s", message)
	} else if !d.Unseen().Failed {
		d.Report(check.Note, at, fix, "%s, unless it comes from what could not be checked", message)
	}
}

func (d databaseCheck) checkClusterIsMade(o *fluxbuild.Object, id fluxbuild.ID) {
	if d.MayExist(id) || d.makers().words[charts.Beside(o, "", "")] {
		d.Skip(o.String(), "its Cluster is not in git as an object, so the owners of its databases were not checked")
		return
	}
	message := fmt.Sprintf("%s belongs to %s, which nothing applies", o.ID, id)
	fix := "Correct the name, or add it. " + check.DeclareOutside
	namesake := d.makers().clusters[fluxbuild.ID{Target: id.Target, Name: id.Name}]
	if namesake != nil {
		fix = "Move it to the Cluster's namespace, " + namesake.Namespace + "."
	}
	d.reportMissing(namesake != nil && !d.makers().mention(o, id.Name), o.Get("spec", "cluster", "name"), fix, message)
}

func (d databaseCheck) checkOwner(database, cluster *fluxbuild.Object) {
	owner := database.Get("spec", "owner")
	name := owner.Text()
	if name == "" || !owner.Known() {
		return
	}
	_, declared := d.roles[cluster.ID][name]
	exists := declared || strings.HasPrefix(name, "pg_") || d.Outside(charts.Beside(database, cnpgRoleType, name))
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
	// With the superuser's password, any job can make a role.
	sure := !d.makers().mention(database, name) && !cluster.Get("spec", "enableSuperuserAccess").True()
	d.reportMissing(sure, owner, "Add a DatabaseRole, or an entry under the Cluster's managed.roles.", message)
}

func (d databaseCheck) checkPassword(role databaseRole) {
	id := charts.Beside(role.by, "Secret", role.secret.Text())
	store := d.Store(id)
	if store == nil {
		message := fmt.Sprintf("the role %s takes its password from %s, which nothing makes", role.name, id)
		switch {
		case d.MayExist(id):
		case d.makers().hashed[id]:
			d.Report(check.Error, role.secret,
				"Set disableNameSuffixHash, or add a nameReference for this field under configurations.",
				"%s: the generator adds a hash to that name, and kustomize does not rewrite this reference", message)
		default:
			sure := !d.makers().mention(role.by, id.Name)
			d.reportMissing(sure, role.secret, "Add it, or correct the name. "+check.DeclareOutside, message)
		}
		return
	}
	for _, key := range []string{"username", "password"} {
		if _, ok := store.Data[key]; !ok && store.Closed {
			d.Report(check.Error, role.secret, "Give it the keys username and password.",
				"%s, for the role %s, has no key %q", id, role.name, key)
		}
	}
	username := store.Data["username"]
	if recipe, known := recipeOf(d.Pass, id); known && recipe.data.Get("username").Exists() {
		username = recipe.data.Get("username")
	}
	bothKnown := username.Exists() && model.LiteralIn(username.Text()) && model.LiteralIn(role.name)
	if bothKnown && strings.TrimSpace(username.Text()) != role.name {
		d.Report(check.Error, role.secret, "Make the Secret's username the same as the role's name.",
			"the username in %s is not %s, so the operator does not set the role's password", id, role.name)
	}
}
