// Package postgres defines the one PostgreSQL that every component with a database is a tenant of.
package postgres

import (
	_ "embed"
	"strconv"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const name = "postgres"

var (
	//go:embed pg_hba.conf
	hba string
	//go:embed prepare.sh
	prepare string
)

// Define returns PostgreSQL.
func Define(s *spec.Spec) plan.Definition {
	inCluster := func(g *plan.Graph) (plan.Body, error) { return underOperator(s, g) }
	warn := func(g *plan.Graph, report plan.Report) { warnOfConnections(s, g, report) }
	return plan.Definition{Local: asProcess, Cluster: inCluster, Warn: warn, Component: plan.Component{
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
		Volumes:   []plan.Volume{{Name: "data", Size: string(s.Postgres.Size), Marker: "cluster/PG_VERSION"}},
		Health:    &plan.Endpoint{Port: "postgres"},
		Resources: plan.Resources{Memory: "1Gi"},
	}}
}

func asProcess(g *plan.Graph) (plan.Body, error) {
	return plan.Body{Audit: audit(g), Workloads: []plan.Workload{{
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
			{Name: "extensions.sh", Content: plan.Literal(extensionsScript)},
		},
		Init: []plan.Step{{Command: []plan.Text{"/bin/sh", "((files.prepare.sh))"}}},
		Args: []plan.Text{
			"--listen_addresses=((bind))",
			"--unix_socket_directories=((sockets))",
			"--hba_file=((files.pg_hba.conf))",
			plan.Text("--max_connections=" + strconv.Itoa(maxConnections(g))),
			"--shared_buffers=64MB",
			"--io_method=sync",
			"--log_checkpoints=off",
		},
		// The port opens before crash recovery has finished.
		Ready: &plan.Probe{Endpoint: plan.Endpoint{Port: "postgres"}, Command: []plan.Text{"pg_isready"}},
		Setup: setup(g),
		// SIGTERM would wait for every client to leave, and SIGKILL would leave the backends behind.
		Stop: "SIGINT", Abort: "SIGQUIT",
	}}}, nil
}
