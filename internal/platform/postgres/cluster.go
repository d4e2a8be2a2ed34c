package postgres

import (
	"cmp"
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
)

type named struct {
	Name string `json:"name"`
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
	Resources helm.Resources `json:"resources"`
	Storage   struct {
		Size string `json:"size"`
		// k3s's storage class neither enforces a size nor lets one change.
		Resize bool `json:"resizeInUseVolumes"`
	} `json:"storage"`
}

type roleSpec struct {
	Cluster        named  `json:"cluster"`
	Name           string `json:"name"`
	Login          bool   `json:"login"`
	PasswordSecret named  `json:"passwordSecret"`
	ReclaimPolicy  string `json:"databaseRoleReclaimPolicy"`
}

type databaseSpec struct {
	Cluster       named   `json:"cluster"`
	Name          string  `json:"name"`
	Owner         string  `json:"owner"`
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
	c.Inherited.Annotations = map[string]string{
		"k8up.io/backup":         "false",
		"k8up.io/backupcommand":  strings.Join(backuplayout.DumpCommand(), " "),
		"k8up.io/file-extension": ".sql",
	}
	// The operator insists on one database, and its usual name is one that an app could want.
	c.Bootstrap.InitDB.Database = "cnpg-unused"
	c.PostgreSQL.Parameters = map[string]string{"max_connections": maxConnections}
	c.PostgreSQL.Preload = s.Postgres.Preload
	// The operator puts its own rules for the socket first, and a rule that allows everything last.
	for line := range strings.Lines(hba) {
		if strings.HasPrefix(line, "host") {
			c.PostgreSQL.HBA = append(c.PostgreSQL.HBA, strings.Join(strings.Fields(line), " "))
		}
	}
	c.Storage.Size = string(s.Postgres.Size)

	stages := []plan.Stage{{Objects: []plan.Object{
		{
			APIVersion: apiVersion, Kind: "Cluster", Namespace: name, Name: name,
			Spec: c, ImageField: "imageName", Ready: kube.ReadyCondition, Keep: true,
		},
	}}}
	for _, tenant := range g.Components() {
		if tenant.Database != nil {
			stages = append(stages, tenantStage(tenant))
		}
	}
	return plan.Body{Stages: stages}, err
}

func tenantStage(c *plan.Component) plan.Stage {
	// The operator's own Secrets in this namespace start with the Cluster's name.
	role, secret := c.DatabaseName(), "tenant-"+c.Name
	database := databaseSpec{Cluster: named{name}, Name: role, Owner: role, ReclaimPolicy: "retain"}
	for _, extension := range c.Database.Extensions {
		database.Extensions = append(database.Extensions, named{extension})
	}
	return plan.Stage{
		For: c.Name, Name: "database", Early: true,
		Objects: []plan.Object{
			{
				APIVersion: apiVersion, Kind: "DatabaseRole", Namespace: name, Name: c.Name, Ready: applied,
				Spec: roleSpec{
					Cluster: named{name}, Name: role, Login: true,
					PasswordSecret: named{secret}, ReclaimPolicy: "retain",
				},
			},
			{APIVersion: apiVersion, Kind: "Database", Namespace: name, Name: c.Name, Ready: applied, Spec: database},
		},
		Secrets: []plan.SecretObject{{
			Namespace: name, Name: secret, Type: "kubernetes.io/basic-auth",
			// Without this label the operator does not notice a new password.
			Labels: map[string]string{"cnpg.io/reload": "true"},
			Data: []plan.File{
				{Name: "username", Content: plan.Text(role)},
				{Name: "password", Content: plan.As(c.Name, "((database.password))")},
			},
		}},
	}
}
