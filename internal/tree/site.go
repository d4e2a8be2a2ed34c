package tree

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

// Secrets lists the plan's secrets, those that stand for the domain or an address, the one that reads the repository,
// those that pull images, and the one that joins a node.
func (c Cluster) Secrets() []plan.Secret {
	all := append(c.Plan.Secrets(), kube.AgentToken)
	if c.Plan.Site.Authority.FormerPrivateCA {
		all = append(all, plan.AuthorityCertificate)
	}
	for _, registry := range c.Plan.Site.Registries {
		all = append(all, registry.Secrets()...)
	}
	texts := c.identifying()
	if git := c.Plan.Site.Git; git != nil {
		texts = append(texts, git.Token)
		if strings.HasPrefix(git.URL, "ssh://") {
			all = append(all, plan.DeployKey)
		}
	}
	for _, text := range texts {
		if name := secretName(text); name != "" {
			all = append(all, plan.Secret{Name: name, Recipe: plan.Supplied})
		}
	}
	slices.SortFunc(all, func(a, b plan.Secret) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(all)
}

// identifying lists the domain and the addresses.
func (c Cluster) identifying() []plan.Text {
	texts := []plan.Text{c.Plan.Site.Domain, c.Plan.Site.Internal}
	for _, node := range c.Plan.Site.Nodes {
		texts = append(texts, node.Mesh, node.Public, node.Bind)
	}
	return texts
}

// NeedsValue reports whether a render needs the value of a supplied secret. If the cluster reads its secrets from
// elsewhere, the tree holds only the domain and the addresses.
func (c Cluster) NeedsValue(secret plan.Secret) bool {
	isThisSecret := func(text plan.Text) bool { return secretName(text) == secret.Name }
	return !c.Delivery.External() || slices.ContainsFunc(c.identifying(), isThisSecret)
}

// Fill makes the generated secrets that values lacks. It reports whether that included a new CA.
func (c Cluster) Fill(values secrets.Values, progress io.Writer) (newCA bool, err error) {
	if err := c.checkHostnames(values); err != nil {
		return false, err
	}
	all := c.Secrets()
	if err := values.FillWithProgress(all, progress); err != nil || !slices.Contains(all, plan.AuthorityKey) {
		return false, err
	}
	domain, err := c.valueOf(variable{source: c.Plan.Site.Domain, form: "domain"}, values)
	if err != nil {
		return false, err
	}
	replaced := values[plan.AuthorityCertificate.Name]
	newCA, err = values.FillAuthority(domain, c.Plan.OtherDomainsOfPrivateCA()...)
	if newCA && replaced != "" {
		values[plan.ReplacedAuthorities] += replaced
	}
	return newCA, err
}

// DisclosedSite returns the plan's site with the secrets that stand for the domain and the addresses filled in, as far
// as values has them. It is for showing and checking: to render it would put them in the hashes.
func (c Cluster) DisclosedSite(values secrets.Values) plan.Site {
	disclose := func(text *plan.Text, form string) {
		if value, err := c.valueOf(variable{source: *text, form: form}, values); err == nil {
			*text = plan.Text(value)
		}
	}
	site := c.Plan.Site
	disclose(&site.Domain, "domain")
	disclose(&site.Internal, "label")
	site.Nodes = slices.Clone(site.Nodes)
	for i := range site.Nodes {
		disclose(&site.Nodes[i].Mesh, "address")
		disclose(&site.Nodes[i].Public, "address")
		disclose(&site.Nodes[i].Bind, "address")
	}
	return site
}

// A Record is a DNS record that the operator has to create.
type Record struct {
	Name, Address string
}

// Records lists the DNS records that the platform's hosts need. A part that is a secret stays a reference, unless
// values has it.
func (c Cluster) Records(values secrets.Values) []Record {
	site := c.DisclosedSite(values)
	records := []Record{{fmt.Sprintf("*.%s.%s", site.Internal, site.Domain), string(internalRecordAddress(site))}}
	for _, host := range c.Plan.Hostnames(plan.Internal) {
		// A wildcard in DNS covers every depth, but not the apex.
		if host.Zone != plan.InternalZone || host.Name == "" {
			records = append(records, Record{host.Spell(site.Domain, site.Internal), records[0].Address})
		}
	}
	for _, host := range c.Plan.Hostnames(plan.Edge) {
		records = append(records, Record{host.Spell(site.Domain, site.Internal), string(edgeRecordAddress(site))})
	}
	return records
}
