package programs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

const (
	cnpgGroup        = "postgresql.cnpg.io"
	cnpgClusterType  = "Cluster." + cnpgGroup
	cnpgDatabaseType = "Database." + cnpgGroup
	cnpgRoleType     = "DatabaseRole." + cnpgGroup
)

// A databaseRole is a role that CloudNativePG makes.
type databaseRole struct {
	// by is the Cluster or the DatabaseRole that declares it.
	by      *fluxbuild.Object
	cluster fluxbuild.ID
	name    string
	// spec is absent for the roles that every Cluster has, and secret is the name of the Secret with its password.
	spec, secret fluxbuild.Value
	// optional is set if the operator goes on without that Secret.
	optional bool
}

func clusterOfTenant(o *fluxbuild.Object) fluxbuild.ID {
	return charts.Beside(o, cnpgClusterType, o.Get("spec", "cluster", "name").Text())
}

func databaseRoles(p *check.Pass) []databaseRole {
	var roles []databaseRole
	declare := func(by *fluxbuild.Object, cluster fluxbuild.ID, spec fluxbuild.Value) {
		if spec.Get("ensure").Text() != "absent" {
			secret := spec.Get("passwordSecret", "name")
			roles = append(roles, databaseRole{by, cluster, spec.Get("name").Text(), spec, secret, false})
		}
	}
	for _, o := range p.OfType(cnpgClusterType) {
		superuser := databaseRole{by: o, cluster: o.ID, name: "postgres", optional: true}
		if o.Get("spec", "enableSuperuserAccess").True() {
			superuser.secret = o.Get("spec", "superuserSecret", "name")
		}
		roles = append(roles, superuser, bootstrapOwner(o))
		for _, spec := range o.Select("spec.managed.roles.*") {
			declare(o, o.ID, spec)
		}
	}
	for _, o := range p.OfType(cnpgRoleType) {
		declare(o, clusterOfTenant(o), o.Spec())
	}
	return roles
}

func bootstrapOwner(cluster *fluxbuild.Object) databaseRole {
	method := cluster.Get("spec", "bootstrap", "initdb")
	for _, other := range []string{"pg_basebackup", "recovery"} {
		if v := cluster.Get("spec", "bootstrap", other); v.Exists() {
			method = v
		}
	}
	name := cmp.Or(method.Get("owner").Text(), method.Get("database").Text(), "app")
	return databaseRole{
		by: cluster, cluster: cluster.ID, name: name, secret: method.Get("secret", "name"),
		optional: method.Key() != "initdb",
	}
}

// mayBringRole reports whether a Cluster starts from other data, or from SQL that may make a role.
func mayBringRole(cluster *fluxbuild.Object, role string) bool {
	bootstrap := cluster.Get("spec", "bootstrap")
	startsFromData := bootstrap.Get("recovery").Exists() || bootstrap.Get("pg_basebackup").Exists() ||
		bootstrap.Get("initdb", "import").Exists()
	if startsFromData {
		return true
	}
	for key, sql := range bootstrap.Get("initdb").Fields() {
		mentions := func(v fluxbuild.Value) bool {
			return !v.Known() || strings.Contains(strings.ToLower(v.Text()), strings.ToLower(role))
		}
		mentionsRole := strings.HasSuffix(key, "SQL") && slices.ContainsFunc(sql.Items(), mentions)
		if strings.HasSuffix(key, "SQLRefs") || mentionsRole {
			return true
		}
	}
	return false
}

// A secretRecipe is what its maker says of a Secret.
type secretRecipe struct {
	maker *fluxbuild.Object
	// labels are those that the Secret gets, and data holds its values or their templates.
	labels, data fluxbuild.Value
}

// recipeOf returns false if the Secret's labels cannot be told.
func recipeOf(p *check.Pass, id fluxbuild.ID) (secretRecipe, bool) {
	maker := p.Find(id)
	if store := p.Store(id); maker == nil && store != nil {
		maker = store.Maker
	}
	if maker == nil {
		return secretRecipe{}, false
	}
	recipe, spec := secretRecipe{maker: maker, labels: maker.Get("metadata", "labels")}, maker.Spec()
	switch maker.Type {
	case "Secret":
		return recipe, true
	case "SealedSecret.bitnami.com":
		recipe.labels, recipe.data = spec.Get("template", "metadata", "labels"), spec.Get("template", "data")
		return recipe, !maker.Annotation("sealedsecrets.bitnami.com/patch").True()
	case "ExternalSecret.external-secrets.io":
		// Its own labels are copied only if it has no template.
		template := spec.Get("target", "template")
		if template.Exists() {
			recipe.labels, recipe.data = template.Get("metadata", "labels"), template.Get("data")
		}
		return recipe, !template.Get("templateFrom").Exists() && spec.Get("target", "creationPolicy").Text() != "Merge"
	case "InfisicalStaticSecret." + infisicalGroup:
		for _, target := range spec.Get("targets").Items() {
			if maker.Refer(id.Type, target) == id {
				recipe.data = target.Get("template", "data")
				if target.Get("metadata").Exists() {
					recipe.labels = target.Get("metadata", "labels")
				}
				return recipe, true
			}
		}
	}
	return recipe, false
}
