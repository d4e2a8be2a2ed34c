package hosts

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// FirewallFile is the file in a node's folder that has its rules.
const FirewallFile = "firewall.nft"

var (
	publicRule   = regexp.MustCompile(`daddr @EDGE_IP@ .*\b(tcp|udp) .*(?:dport|proto-dst) \{? ?([0-9, ]+)\}? accept`)
	lowPortsRule = regexp.MustCompile(`ip_unprivileged_port_start = ([0-9]+)`)
)

// PublicPortsIn reads [Firewall.Public] back from a [FirewallFile].
func PublicPortsIn(rules []byte) (sockets Sockets) {
	for _, rule := range publicRule.FindAllStringSubmatch(string(rules), -1) {
		protocol := plan.TCP
		if rule[1] == plan.UDP.String() {
			protocol = plan.UDP
		}
		for word := range strings.SplitSeq(rule[2], ",") {
			if number, err := strconv.Atoi(strings.TrimSpace(word)); err == nil {
				sockets = append(sockets, plan.Socket{Number: number, Protocol: protocol})
			}
		}
	}
	return sockets.Sorted()
}

// LowestPortIn reads [Node.LowestPort] back from a [LowPortsFile].
func LowestPortIn(settings []byte) (port int) {
	if match := lowPortsRule.FindSubmatch(settings); match != nil {
		port, _ = strconv.Atoi(string(match[1])) // it has only digits
	}
	return port
}
