package compose

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/prose"
)

// carriedKeys are dealt with elsewhere, each of which reports what it cannot carry.
const carriedKeys = "image command entrypoint user working_dir environment env_file healthcheck ports expose " +
	"volumes volumes_from tmpfs configs secrets cap_add devices group_add shm_size mem_limit cpus profiles extends"

// needlessKeys ask for what croft does anyway, or are about Docker's own housekeeping.
const needlessKeys = "restart container_name hostname domainname depends_on links networks labels label_file " +
	"annotations logging log_driver log_opt pull_policy pull_refresh_after develop attach stdin_open tty " +
	"mem_reservation"

const (
	noSuchSetting = "croft has no such setting"
	nameTheNeed   = "name the devices and capabilities that it needs instead"
)

// leftoverReasons has the keys that are not carried, and whose values can be shown.
var leftoverReasons = map[string]string{
	"privileged":        nameTheNeed,
	"read_only":         "a container may write to its own files, which last until it restarts",
	"cap_drop":          "only a user other than root has no capabilities",
	"security_opt":      noSuchSetting,
	"sysctls":           noSuchSetting,
	"ulimits":           noSuchSetting,
	"dns":               "a container uses the platform's name server",
	"dns_search":        noSuchSetting,
	"dns_opt":           noSuchSetting,
	"extra_hosts":       "use the address itself, or ((apps.NAME.host)) for another app",
	"external_links":    "for another app, write calls: [NAME]",
	"pid":               "each container sees only its own processes",
	"ipc":               "each container has its own; shm gives it more shared memory",
	"network_mode":      "each container has a network address of its own",
	"gpus":              "list the GPU's files under devices",
	"runtime":           noSuchSetting,
	"platform":          "the image has to suit the node",
	"init":              "the image's own command is process 1",
	"stop_signal":       "the image's own signal is used",
	"stop_grace_period": "a container gets 15 s to stop, or 30 s in a cluster",
	"scale":             "croft runs one of each container",
	"use_api_socket":    dockerSocketReason,
}

const dockerSocketReason = "croft does not run containers with Docker, and lets no app control them"

// listLeftovers reports every key of a service that is neither carried nor needless.
func (im *importer) listLeftovers(c *container) {
	for _, n := range c.writtenKeys() {
		reason, canShow := leftoverReasons[n.key]
		switch {
		case hasWord(carriedKeys+" "+needlessKeys, n.key) || isExtension(n.key) || c.asksForNothing(n):
		case n.key == "build" && c.image != "":
			c.flag(n.at, "build: %s is not carried: croft builds no image, so a registry has to have this one",
				im.quoted(n.value()+n.get("context").value()))
		case n.key == "build":
			c.flag(n.at, "build: %s is not carried: croft builds no image; push it to a registry, and give it as image",
				im.quoted(n.value()+n.get("context").value()))
		case n.key == "deploy":
			c.listDeployLeftovers()
		case canShow:
			c.flag(n.at, "%s: %s is not carried: %s", n.key, im.quoted(n.String()), reason)
		default:
			c.flag(n.at, "%s is not carried: %s", shortened(n.key), noSuchSetting)
		}
	}
	if extras := c.proxyExtras(); len(extras) > 0 {
		c.flag(c.placeOf("labels"),
			"Traefik's labels for %s are not carried: croft makes the route, with its own login",
			shortened(prose.List(extras)))
	}
	im.listNetworkLeftovers(c)
}

func (c *container) hasHooks() bool { return c.last("post_start") != nil || c.last("pre_stop") != nil }

// dismiss drops a container whose work the platform does, and lists the settings that go with it.
func (im *importer) dismiss(c *container) {
	im.drop(c)
	report := func(at Place, what string) {
		im.inform(at, "%s is left out with the service %s", what, shortened(c.name))
		im.remarks = append(im.remarks, im.notes[len(im.notes)-1])
	}
	for _, n := range c.writtenKeys() {
		isListed := !hasWord(carriedKeys+" "+needlessKeys, n.key) || hasWord("cap_add devices group_add", n.key)
		if isListed && !isExtension(n.key) && !c.asksForNothing(n) {
			report(n.at, shortened(n.key))
		}
	}
	for _, e := range c.writtenMounts() {
		if engineSocket.MatchString(e.Source) {
			report(e.at, "the Docker socket")
		}
	}
}

// writtenKeys returns the last word on each of a service's keys.
func (c *container) writtenKeys() (keys []*node) {
	seen := map[string]bool{}
	for _, l := range slices.Backward(c.layers) {
		for _, n := range l.children {
			if !seen[n.key] && !n.isNull() {
				keys = append(keys, n)
			}
			seen[n.key] = true
		}
	}
	return keys
}

// asksForNothing reports whether a key has the value that holds in croft too.
func (c *container) asksForNothing(n *node) bool {
	isUnprivileged := c.user != "" && c.user != "root" && !strings.HasPrefix(c.user, "0:")
	switch n.key {
	case "network_mode":
		return hasWord("host bridge default", n.text)
	case "scale":
		return n.text == "1"
	case "cap_drop":
		return isUnprivileged
	case "security_opt":
		return isUnprivileged && len(n.children) == 1 && strings.HasPrefix(n.children[0].text, "no-new-privileges")
	}
	return n.text == "false" || n.text == "" && len(n.children) == 0
}

func (c *container) listDeployLeftovers() {
	if c.config.GetScale() > 1 {
		c.flag(c.placeOf("deploy", "replicas"), "replicas: %d is not carried: %s",
			c.config.GetScale(), leftoverReasons["scale"])
	}
	for _, keys := range [][]string{
		{"deploy", "resources", "reservations", "devices"},
		{"deploy", "resources", "reservations", "generic_resources"},
		{"deploy", "resources", "limits", "pids"},
		{"deploy", "placement"},
	} {
		if n := c.last(keys...); n != nil {
			c.flag(n.at, "%s is not carried: an app has node, devices and resources", strings.Join(keys, "."))
		}
	}
}

func (im *importer) listNetworkLeftovers(c *container) {
	networks := c.last("networks").pairs()
	isCutOff := len(networks) > 0
	for _, network := range networks {
		declared := im.resources[[2]string{"networks", network.key}]
		isCutOff = isCutOff && declared.get("internal").value() == "true"
		if network.get("ipv4_address") != nil || network.get("ipv6_address") != nil {
			c.flag(network.at, "its fixed address is not carried: containers reach each other by name")
		}
		if driver := declared.get("driver"); hasWord("macvlan ipvlan", driver.value()) {
			c.flag(driver.at, "the %s network is not carried: network: host puts a container on the LAN", driver.text)
		}
		if external := declared.get("external"); !external.isNull() && external.text != "false" {
			im.inform(external.at,
				"the app has a network of its own, and not %s; to reach another app, write calls: [NAME]",
				shortened(network.key))
		}
	}
	if isCutOff && !c.program.isBackend() {
		c.flag(c.placeOf("networks"),
			"its network's internal: true is not carried: outgoing connections are not limited")
	}
}

// listNeedless names in one note the keys that croft has no use for.
func (im *importer) listNeedless() {
	var keys []string
	first := im.start
	for _, c := range im.containers {
		for _, n := range c.writtenKeys() {
			if hasWord(needlessKeys, n.key) && !slices.Contains(keys, n.key) {
				if keys = append(keys, n.key); len(keys) == 1 {
					first = n.at
				}
			}
		}
	}
	if len(keys) > 0 {
		im.inform(first, "croft has no need of %s", prose.Alternatives(keys))
	}
}
