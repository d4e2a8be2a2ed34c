// Package postgres defines the one PostgreSQL that every component with a database is a tenant of.
package postgres

import (
	_ "embed"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const (
	name           = "postgres"
	maxConnections = "200"
)

var (
	//go:embed pg_hba.conf
	hba string
	//go:embed prepare.sh
	prepare string
	//go:embed tenant.sql
	tenant string
)

// Define returns PostgreSQL.
func Define(s *spec.Spec) plan.Definition {
	inCluster := func(g *plan.Graph) (plan.Body, error) { return underOperator(s, g) }
	return plan.Definition{Local: asProcess, Cluster: inCluster, Component: plan.Component{
		Name: name, Title: "PostgreSQL",
		Node: s.Postgres.Node,
		Role: plan.DatabaseServer,
		Ports: []plan.Port{
			{Name: "postgres", Number: 5432},
			{Name: "status", Number: 8000, Sidecar: true},
			{Name: "metrics", Number: 9187, Sidecar: true},
		},
		Metrics:   &plan.Endpoint{Port: "metrics", Path: "/metrics"},
		Service:   &plan.Service{Name: name + "-rw", Port: 5432},
		Needs:     []plan.Role{plan.DatabaseOperator},
		Volumes:   []plan.Volume{{Name: "data", Size: string(s.Postgres.Size)}},
		Health:    &plan.Endpoint{Port: "postgres"},
		Resources: plan.Resources{Memory: "1Gi"},
	}}
}

func asProcess(g *plan.Graph) (plan.Body, error) {
	var tenants plan.Text
	for _, c := range g.Components() {
		if c.Database == nil {
			continue
		}
		// Names and passwords are letters and digits, and extensions' names have no quote or comma.
		tenants += plan.As(c.Name, "\\set name ((database.name))\n\\set password ((database.password))\n") +
			plan.Literal("\\set extensions '"+strings.Join(c.Database.Extensions, ",")+"'\n"+tenant)
	}
	return plan.Body{Workloads: []plan.Workload{{
		Program: plan.Program{Pin: "postgres"},
		Mounts:  []plan.Mount{{Volume: "data"}},
		Env: map[string]plan.Text{
			"PGDATA": "((volumes.data))/cluster",
			"PGHOST": "((sockets))",
			"PGPORT": "((port))",
			"PGUSER": "postgres",
		},
		Files: []plan.File{
			{Name: "pg_hba.conf", Content: plan.Literal(hba)},
			{Name: "prepare.sh", Content: plan.Literal(prepare)},
		},
		Init: []plan.Step{{Command: []plan.Text{"/bin/sh", "((files.prepare.sh))"}}},
		Args: []plan.Text{
			"--listen_addresses=((bind))",
			"--unix_socket_directories=((sockets))",
			"--hba_file=((files.pg_hba.conf))",
			"--max_connections=" + maxConnections,
			"--shared_buffers=64MB",
			"--io_method=sync",
			"--log_checkpoints=off",
		},
		// The port opens before crash recovery has finished.
		Ready: &plan.Probe{Endpoint: plan.Endpoint{Port: "postgres"}, Command: []plan.Text{"pg_isready"}},
		Setup: []plan.Step{{
			Command: []plan.Text{"psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"},
			Stdin:   tenants,
		}},
		// SIGTERM would wait for every client to leave, and SIGKILL would leave the backends behind.
		Stop: "SIGINT", Abort: "SIGQUIT",
	}}}, nil
}
