package platform_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
)

func oneAddress(address, ingress string) string {
	return "version: 1\ndomain: example.com\nauth: {provider: dex}\nnodes: {mini: {mesh: " + address + "}}\n" +
		"ingress: " + ingress + "\nusers: {admin: {email: admin@example.com, groups: [administrators]}}\n"
}

func TestDoubtfulPrivateNetworksAndProxiesAreWarnedOf(t *testing.T) {
	const lan = "192.168.1.10"
	for _, c := range []struct{ address, ingress, want string }{
		{lan, "{private: 192.168.1.0/24}", "outsiders look private"},
		{"((secret.IP))", "{private: 192.168.1.0/24}", "outsiders look private"},
		{lan, "{private: [192.168.1.64/26, 10.8.0.0/24, 100.64.0.0/10, 198.51.100.7]}", ""},
		{"100.64.0.11", "{private: 100.64.0.0/10}", ""},
		{lan, "{private: 0.0.0.0/0}", "the whole internet"},
		{lan, "{private: 198.51.100.0/24}", "holds public addresses"},
		{lan, "{private: 172.0.0.0/8}", "holds public addresses"},
		{lan, "{private: 'fd00::/8'}", "has no effect"},
		{lan, "{private: 192.168.1.64/26, trustedProxies: 127.0.0.1}", "from the node's own address"},
	} {
		got := platform.Warnings(parse(t, oneAddress(c.address, c.ingress)))
		if c.want == "" && len(got) == 0 {
			continue
		}
		if c.want == "" || len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("%s at %s: got %q, want %q", c.ingress, c.address, got, c.want)
		}
	}
}

func TestOneMachineSharesItsAddressOnlyInProduction(t *testing.T) {
	s := parse(t, oneAddress("192.168.1.10", "{private: 192.168.1.64/26, trustedProxies: 192.168.1.2}"))
	production, err := platform.Production(s).Plan(plan.Local)
	if err != nil {
		t.Fatal(err)
	}
	for p, want := range map[*plan.Plan]bool{production: true, localPlan(t, s): false} {
		edge := slices.IndexFunc(p.Units, func(unit plan.Unit) bool { return unit.Role == plan.EdgeIngress })
		routes := string(p.Units[edge].Workloads[0].Files[0].Content)
		for _, setting := range []string{"ClientIP(`192.168.1.64/26`)", "proxies: 192.168.1.2/32"} {
			if strings.Contains(routes, setting) != want {
				t.Errorf("in a rehearsal: %v; the edge has %s: %v", p.Site.Rehearsal, setting, !want)
			}
		}
	}
}
