package ops

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/croft/croft/internal/programs"
	"github.com/croft/croft/internal/tree/checkout"
	"github.com/croft/croft/internal/tree/hosts"
)

// changedRecords returns the DNS records that are new or have another address since the last render, and the names
// that need none any more. The tree has its addresses only encrypted, so the cache remembers the records. If it has
// nothing of this folder, any change to the tree may have changed them all.
func (r repository) changedRecords(changes []checkout.Change) (changed []DNSRecord, unneeded []string) {
	records := r.dnsRecords(nil)
	former := swapRecords(r.Dir, records)
	ingressFile := path.Join(hosts.Folder, r.plan.Site.IngressNode().Name, hosts.FirewallFile)
	isNewIngress := func(c checkout.Change) bool { return c.Kind == checkout.Added && c.Path == ingressFile }
	if former == nil && len(changes) == 0 {
		return nil, nil
	} else if slices.ContainsFunc(changes, isNewIngress) {
		return records, nil
	}
	for _, old := range former {
		if !slices.ContainsFunc(records, func(record DNSRecord) bool { return record.Name == old.Name }) {
			unneeded = append(unneeded, old.Name)
		}
	}
	return slices.DeleteFunc(records, func(record DNSRecord) bool { return slices.Contains(former, record) }), unneeded
}

// swapRecords remembers a folder's records, and returns those from before, or nil. A cache that cannot be used only
// makes a render list more.
func swapRecords(dir string, records []DNSRecord) (former []DNSRecord) {
	cache, err := programs.DefaultDir()
	if err != nil {
		return nil
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil
	}
	file := filepath.Join(cache, "records", fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(dir))))
	if content, err := os.ReadFile(file); err != nil || json.Unmarshal(content, &former) != nil {
		former = nil
	}
	if content, err := json.Marshal(records); err == nil && os.MkdirAll(filepath.Dir(file), 0o755) == nil {
		_ = os.WriteFile(file, content, 0o600)
	}
	return former
}
