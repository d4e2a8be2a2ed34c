package postgres

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/helm"
	"github.com/croft/croft/internal/programs"
	"github.com/croft/croft/internal/spec"
)

const (
	apiVersion = "postgresql.cnpg.io/v1"
	// applied has no counterpart for failure: a Database reports false until its owner exists.
	applied = "has(status.applied) && status.applied"
	// reloadLabel makes the operator notice a change to a Secret or a ConfigMap.
	reloadLabel = "cnpg.io/reload"
)

type named struct {
	Name string `json:"name"`
}

type configMapKey struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

type configMap struct {
	Data map[string]string `json:"data"`
}

type clusterSpec struct {
	Instances             int    `json:"instances"`
	ImageName             string `json:"imageName"`
	EnableSuperuserAccess bool   `json:"enableSuperuserAccess"`
	// A disruption budget on the only instance would block draining its node.
	EnablePDB bool `json:"enablePDB"`
	// Tenants keep their connections open, so waiting for them to leave only lengthens a restart.
	SmartShutdownTimeout int `json:"smartShutdownTimeout"`
	Affinity             struct {
		NodeSelector map[string]string `json:"nodeSelector"`
	} `json:"affinity"`
	// Inherited goes on the server's pod and on its claim.
	Inherited struct {
		Annotations map[string]string `json:"annotations"`
	} `json:"inheritedMetadata"`
	Bootstrap struct {
		InitDB struct {
			Database string `json:"database"`
		} `json:"initdb"`
	} `json:"bootstrap"`
	PostgreSQL struct {
		Parameters map[string]string `json:"parameters"`
		Preload    []string          `json:"shared_preload_libraries,omitempty"`
		HBA        []string          `json:"pg_hba"`
	} `json:"postgresql"`
	Monitoring struct {
		Queries []configMapKey `json:"customQueriesConfigMap"`
	} `json:"monitoring"`
	Resources helm.Resources `json:"resources"`
	Storage   struct {
		Size string `json:"size"`
		// k3s's storage class neither enforces a size nor lets one change.
		Resize bool `json:"resizeInUseVolumes"`
	} `json:"storage"`
}

type roleSpec struct {
	Cluster         named  `json:"cluster"`
	Name            string `json:"name"`
	Login           bool   `json:"login"`
	ConnectionLimit int    `json:"connectionLimit"`
	PasswordSecret  named  `json:"passwordSecret"`
	ReclaimPolicy   string `json:"databaseRoleReclaimPolicy"`
}

type databaseSpec struct {
	Cluster       named   `json:"cluster"`
	Name          string  `json:"name"`
	Owner         string  `json:"owner"`
	Template      string  `json:"template,omitempty"`
	Encoding      string  `json:"encoding,omitempty"`
	Collate       string  `json:"localeCollate,omitempty"`
	CType         string  `json:"localeCType,omitempty"`
	Extensions    []named `json:"extensions,omitempty"`
	ReclaimPolicy string  `json:"databaseReclaimPolicy"`
}

// underOperator has CloudNativePG run the server, and gives each tenant a stage of its own, so that it starts once
// its own database exists and no other's failure holds it up.
func underOperator(s *spec.Spec, g *plan.Graph) (plan.Body, error) {
	self := g.Component(name)
	image, err := programs.Image(name)
	c := clusterSpec{
		Instances: 1, SmartShutdownTimeout: 5, Resources: helm.Sized(self.Resources),
		ImageName: cmp.Or(s.Postgres.Image, programs.WithTag(image, s.Versions[name])),
	}
	c.Affinity.NodeSelector = kube.NodeSelector(self)
	// A copy of the live folder would not be consistent, so K8up takes a dump in its place.
	c.Inherited.Annotations = kube.DumpAnnotations(self, backuplayout.DumpCommand())
	c.Inherited.Annotations["k8up.io/backup"] = "false"
	// The operator insists on one database, and its usual name is one that an app could want.
	c.Bootstrap.InitDB.Database = "cnpg-unused"
	c.PostgreSQL.Parameters = map[string]string{"max_connections": strconv.Itoa(maxConnections(g))}
	c.PostgreSQL.Preload = s.Postgres.Preload
	// The operator puts its own rules for the socket first, and a rule that allows everything last.
	for line := range strings.Lines(hba) {
		if strings.HasPrefix(line, "host") {
			c.PostgreSQL.HBA = append(c.PostgreSQL.HBA, strings.Join(strings.Fields(line), " "))
		}
	}
	c.Storage.Size = string(s.Postgres.Size)
	queries := configMapKey{Name: "tenants-metrics", Key: "queries"}
	c.Monitoring.Queries = []configMapKey{queries}

	stages := []plan.Stage{{Objects: []plan.Object{
		{
			APIVersion: "v1", Kind: "ConfigMap", Namespace: name, Name: queries.Name,
			Labels: map[string]string{reloadLabel: "true"},
			Fields: configMap{map[string]string{queries.Key: string(plan.Literal(metricsQueries))}},
		},
		{
			APIVersion: apiVersion, Kind: "Cluster", Namespace: name, Name: name,
			Spec: c, ImageField: "imageName", Ready: kube.ReadyCondition, Keep: true,
		},
	}}}
	for _, tenant := range tenants(g) {
		stages = append(stages, tenantStage(tenant, g.DatabaseLocale(tenant)))
	}
	return plan.Body{Stages: stages, Audit: audit(g)}, err
}

func tenantStage(c *plan.Component, locale string) plan.Stage {
	// The operator's own Secrets in this namespace start with the Cluster's name.
	role, secret := c.DatabaseName(), "tenant-"+c.Name
	database := databaseSpec{Cluster: named{name}, Name: role, Owner: role, ReclaimPolicy: "retain"}
	var annotations map[string]string
	if locale != "" {
		// Only template0 can be copied into another locale.
		database.Template, database.Encoding = "template0", "UTF8"
		database.Collate, database.CType = collation(locale), locale
		// These fields cannot change, so Flux has to make the object again if they do. The database is retained.
		annotations = map[string]string{"kustomize.toolkit.fluxcd.io/force": "enabled"}
	}
	for _, extension := range c.Database.Extensions {
		database.Extensions = append(database.Extensions, named{extension})
	}
	return plan.Stage{
		For: c.Name, Name: "database", Early: true,
		Objects: []plan.Object{
			{
				APIVersion: apiVersion, Kind: "DatabaseRole", Namespace: name, Name: c.Name, Ready: applied,
				Spec: roleSpec{
					Cluster: named{name}, Name: role, Login: true, ConnectionLimit: connectionLimit(c),
					PasswordSecret: named{secret}, ReclaimPolicy: "retain",
				},
			},
			{
				APIVersion: apiVersion, Kind: "Database", Namespace: name, Name: c.Name, Ready: applied,
				Annotations: annotations, Spec: database,
			},
		},
		Secrets: []plan.SecretObject{{
			Namespace: name, Name: secret, Type: "kubernetes.io/basic-auth",
			Labels: map[string]string{reloadLabel: "true"},
			Data: []plan.File{
				{Name: "username", Content: plan.Text(role)},
				{Name: "password", Content: plan.As(c.Name, "((database.password))")},
			},
		}},
	}
}
