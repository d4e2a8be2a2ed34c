package ops

import (
	"slices"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
)

// serverRecords returns the DNS records that lead to a server.
func serverRecords(s *spec.Spec) (records []DNSRecord, err error) {
	planned, err := platform.Server(s).Plan(plan.Local)
	if err != nil {
		return nil, err
	}
	for _, record := range (tree.Cluster{Plan: planned, Normalize: spec.Normalize}).Records(nil) {
		records = append(records, DNSRecord{Name: record.Name, Address: record.Address})
	}
	return records, nil
}

// newServerRecords returns those of a file's records that the server does not need as it runs now.
func newServerRecords(state local.State, s *spec.Spec) []DNSRecord {
	records, _ := serverRecords(s) // the start reports a plan that cannot be made
	served, _, err := servedSpec(state)
	if err != nil {
		return records
	}
	former, _ := serverRecords(served)
	return slices.DeleteFunc(records, func(record DNSRecord) bool { return slices.Contains(former, record) })
}
