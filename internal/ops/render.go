package ops

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/tree"
	"github.com/croft/croft/internal/tree/checkout"
	"github.com/croft/croft/internal/tree/hosts"
	"github.com/croft/croft/internal/tree/infisical"
)

// RenderOptions says what a render may pass over.
type RenderOptions struct {
	// Force overwrites hand edits to generated files.
	Force bool
	// LeaveData names the components that may be parted from their data, which stays.
	LeaveData []string
	// NewLocales names the apps whose databases have been converted to the locale in croft.yaml.
	NewLocales []string
	// RenewSecrets names the lost secrets that may be made again.
	RenewSecrets []string
	// ForgetAuthorities ends the pods' trust in the certificate authorities that earlier renders replaced.
	ForgetAuthorities bool
	// SkipCheck writes the tree without checking it first.
	SkipCheck bool
}

// A RenderResult says what a render did, and what is left for the user to do.
type RenderResult struct {
	Added, Changed, Removed int
	// NewCA is set if the private CA was replaced, because the domain has changed.
	NewCA bool
	// WiderCA is set if the private CA has a new certificate, which covers another domain too.
	WiderCA bool
	// TwoAuthorities is set if the public hosts are proved by HTTP-01, and the internal ones have the private CA,
	// and a record or a certificate is new.
	TwoAuthorities bool
	// NeedsSync is set if a file that has changed reads from Infisical.
	NeedsSync bool
	Hosts     ChangedHosts
	// Records are those that are new or have changed, or all if that is not known.
	Records []DNSRecord
	// UnneededRecords names those that can be deleted.
	UnneededRecords []string
}

// ChangedHosts names the nodes whose files have changed, since no push brings those to them.
type ChangedHosts struct {
	Nodes []string
	// Folder has a folder for each node.
	Folder string
	// LackValues is set if there was no key, so the nodes' private values were not written.
	LackValues bool
	// BeforePush is set if a program could not bind its port until the ingress node has the new files.
	BeforePush bool
	// Entrance is set if its node is among them, and the user may have a port to open in front of it.
	Entrance *Entrance
	// ClosedPorts holds those at which the internet no longer has to reach the ingress node, as in "2222/tcp".
	ClosedPorts []string
}

// An Entrance is the ingress node, and the ports at which the internet has to reach it.
type Entrance struct {
	Node string
	// Ports holds each as in "443/tcp".
	Ports     []string
	BehindNAT bool
}

// A DNSRecord is one that the user has to make.
type DNSRecord struct {
	Name, Address string
}

// Compare says how the folder differs from a render. It writes nothing and needs no key.
func (p Project) Compare() (*checkout.Comparison, error) {
	r, err := p.loadRepository(platform.CheckCluster)
	if err != nil {
		return nil, err
	}
	comparison, err := r.tree.Compare()
	return comparison, r.locate(err)
}

// Render writes the cluster's tree, or changes nothing. Before it writes, it checks the result and calls checked with
// the errors and warnings.
func (p Project) Render(ctx context.Context, options RenderOptions, checked func(*check.Report)) (RenderResult, error) {
	p.forgetsAuthorities = options.ForgetAuthorities
	r, err := p.loadRepository(platform.CheckCluster)
	if err != nil {
		return RenderResult{}, err
	}
	writing := checkout.Options{Force: options.Force, LeaveData: options.LeaveData}
	if !options.SkipCheck {
		writing.Verify = func(folder fs.FS) error { return verifyTree(ctx, folder, checked) }
	}
	r.tree.NewLocales, r.tree.RenewSecrets = options.NewLocales, options.RenewSecrets
	movesBackups := r.tree.MovesBackups()
	var change func(secrets.Values) error
	if options.ForgetAuthorities {
		if repo.HasUncommittedAuthority(r.Dir, r.spec) {
			return RenderResult{}, fmt.Errorf("the change of authority is not committed, so the ingresses still serve "+
				"the former one's certificates; commit, push, and wait until %s status finds nothing wrong", p.Croft)
		}
		change = repo.ForgetReplacedCAs
	}
	rendered, err := r.tree.RenderWith(change, writing)
	if err != nil {
		return RenderResult{}, r.locate(err)
	}
	if movesBackups {
		p.Frontend.Warn("the backups now go to another location, and croft no longer sees the snapshots in the old " +
			"one; copy the repository there before you push, or run " + p.Croft + " backup now afterwards")
	}
	r.reportPeople(rendered.People, rendered.SessionsWentBack)
	r.warnOfGaps()
	r.warnOfFormerAuthority()
	r.warnOfNewIssuer(rendered.Changes)
	r.warnOfServersIssuer(rendered)
	record, _ := repo.Holdings(r.Dir) // the render has just read it
	r.warnOfOwnerless(Cluster, record.Ownerless())
	return r.summarise(rendered), nil
}

// verifyTree fails if a tree that is about to be written has an error.
func verifyTree(ctx context.Context, folder fs.FS, checked func(*check.Report)) error {
	report, err := runCheck(ctx, folder, check.Options{Entries: []string{tree.Entry}})
	if err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	report.Findings = slices.DeleteFunc(report.Findings, func(f check.Finding) bool { return f.Severity == check.Note })
	checked(report)
	if report.Fails(check.Error) {
		return UnhealthyError("nothing was written, because Flux would fail on the result; " +
			"mend the above, or write it anyway with --no-check")
	}
	return nil
}

// warnOfGaps says what the cluster will not do, though croft.yaml might suggest that it does.
func (r repository) warnOfGaps() {
	r.warnAll(platform.Warnings(r.spec))
	r.warnAll(platform.Gaps(r.spec, r.plan.Graph))
	r.warnAll(r.tree.Warnings())
	for _, c := range r.plan.Declared() {
		if c.App && !r.plan.Has(c.Name) {
			r.Frontend.Warn(c.Name + " has only local, so the cluster does not run it")
		}
	}
}

func (r repository) summarise(rendered repo.Result) RenderResult {
	counts := map[checkout.Kind]int{}
	for _, change := range rendered.Changes {
		counts[change.Kind]++
	}
	result := RenderResult{
		Added:     counts[checkout.Added],
		Changed:   counts[checkout.Changed],
		Removed:   counts[checkout.Removed],
		NewCA:     rendered.NewCA,
		WiderCA:   rendered.WiderCA,
		NeedsSync: slices.ContainsFunc(rendered.Changes, infisical.NeedsSync),
		Hosts:     r.changedHosts(rendered),
	}
	result.Records, result.UnneededRecords = r.changedRecords(rendered.Changes)
	namesAreNew := len(result.Records) > 0 || result.NewCA || slices.ContainsFunc(rendered.Changes, isNewCertificate)
	result.TwoAuthorities = namesAreNew && r.spec.UsesPrivateCA() && r.spec.UsesHTTP01()
	return result
}

func (r repository) changedHosts(rendered repo.Result) ChangedHosts {
	changed := ChangedHosts{Folder: hosts.Folder, LackValues: rendered.Values == nil}
	for _, node := range slices.Sorted(maps.Keys(r.spec.Nodes)) {
		isForNode := func(c checkout.Change) bool { return path.Dir(c.Path) == path.Join(hosts.Folder, node) }
		if slices.ContainsFunc(rendered.Changes, isForNode) {
			changed.Nodes = append(changed.Nodes, node)
		}
	}
	ingress := r.plan.Site.IngressNode()
	for _, c := range rendered.Changes {
		switch c.Path {
		case path.Join(hosts.Folder, ingress.Name, hosts.LowPortsFile):
			changed.BeforePush = c.Kind == checkout.Changed && hosts.LowestPortIn(c.New) < hosts.LowestPortIn(c.Old)
		case path.Join(hosts.Folder, ingress.Name, hosts.FirewallFile):
			changed.ClosedPorts = r.closedSince(c.Old)
		}
	}
	if slices.Contains(changed.Nodes, ingress.Name) {
		changed.Entrance = r.entrance()
	}
	return changed
}

// closedSince lists the public ports that the ingress node's former rules have, and its present ones lack.
func (r repository) closedSince(rules []byte) (ports []string) {
	for _, socket := range hosts.PublicPortsIn(rules) {
		if !slices.Contains(r.tree.PublicPorts(), socket) {
			ports = append(ports, socket.String())
		}
	}
	return ports
}

// entrance returns nil for a node that is on the internet with only HTTPS, which goes without saying, or not at all.
func (r repository) entrance() *Entrance {
	node := r.plan.Site.IngressNode()
	entrance := Entrance{Node: node.Name, BehindNAT: node.Bind != ""}
	for _, socket := range r.tree.PublicPorts() {
		entrance.Ports = append(entrance.Ports, socket.String())
	}
	if node.Public == "" || !entrance.BehindNAT && len(entrance.Ports) < 2 {
		return nil
	}
	return &entrance
}

// dnsRecords spells out a domain or an address that is a secret only if it is given the values.
func (r repository) dnsRecords(values secrets.Values) (records []DNSRecord) {
	for _, record := range r.tree.Records(values) {
		records = append(records, DNSRecord{Name: record.Name, Address: record.Address})
	}
	return records
}
