package spec

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Most people come to croft with a compose file. These hints show croft's form for what they may copy from it.

// A composeWord is a key of a compose file.
type composeWord struct {
	// meant is the key of croft.yaml that takes its place, if one does.
	meant string
	hint  string
}

const (
	envForm     = "env: {NAME: value}"
	volumesForm = "volumes: {data: {path: /data}}, and for a folder of the node, {path: /data, host: /srv/data}"
	portsForm   = "port: 80 for the web, and for the rest ports: {dns: {port: 53, protocol: udp, expose: internal}}"
)

// containerWords holds the keys of a compose service that croft spells otherwise, or has no need of.
var containerWords = map[string]composeWord{
	"environment": {"env", "write " + envForm},
	"env_file":    {"env", "put the variables under env, and each password as in env: {PASSWORD: ((secret.NAME))}"},
	"depends_on": {"", "put what it needs in the app, as in services: {cache: {image: IMAGE, port: 6379}}; " +
		"for PostgreSQL write database: true, and for another app calls: [NAME]"},
	"healthcheck":    {"health", "write health: /PATH, or health: {path: /PATH, start: 5m} for a slow starter"},
	"restart":        {"", "croft always restarts what stops, so leave it out; what runs once goes under init or jobs"},
	"network_mode":   {"network", "write network: host for the host's network, and leave out any other mode"},
	"networks":       {"", "an app's containers reach each other by name; for another app, write calls: [NAME]"},
	"links":          {"", "an app's containers reach each other by name; leave it out"},
	"entrypoint":     {"command", "write command: [PROGRAM]; what compose calls command is args here"},
	"working_dir":    {"workdir", "write workdir: /PATH"},
	"cap_add":        {"capabilities", "write capabilities: [NET_RAW]"},
	"cap_drop":       {"", "a container with a user other than root has no capabilities; write user: 1000"},
	"privileged":     {"", "name what it needs instead, as in devices: [/dev/dri] or capabilities: [NET_ADMIN]"},
	"group_add":      {"extraGroups", "write extraGroups: [44], with numbers"},
	"shm_size":       {"shm", "write shm: 256Mi"},
	"mem_limit":      {"resources", "write resources: {memory: 1Gi}"},
	"cpus":           {"resources", "write resources: {cpu: 0.5}"},
	"deploy":         {"resources", "write its limits as resources: {memory: 1Gi, cpu: 0.5}"},
	"tmpfs":          {"volumes", "write volumes: {cache: {path: /cache, scratch: true}}"},
	"container_name": {"", "its name is its key in this file; leave it out"},
	"hostname":       {"", "a service answers to its key in this file; an app's name on the web is host: NAME"},
	"labels":         {"", "croft makes the route from port, host and login; leave it out"},
	"logging":        {"", "croft collects what every container prints; leave it out"},
	"build":          {"image", "croft builds no image; push it to a registry, and write image: HOST/NAME:1.0"},
}

// topWords holds the keys at the top of a compose file.
var topWords = map[string]composeWord{
	"services": {"", "write apps, with each app's further containers under its own services; croft import does that"},
	"volumes":  {"", "a volume belongs to its app; what several apps share goes under folders"},
	"networks": {"", "each app has a network of its own; leave it out"},
}

var containerTypes = []reflect.Type{reflect.TypeFor[App](), reflect.TypeFor[Service](), reflect.TypeFor[Job]()}

// composeKey looks up a key that the struct sh does not have.
func composeKey(sh *shape, name string) (word composeWord, found bool) {
	switch {
	case sh.typ == reflect.TypeFor[Spec]():
		word, found = topWords[name]
	case slices.Contains(containerTypes, sh.typ):
		word, found = containerWords[name]
	}
	// A job, for one, has no health to be told about.
	return word, found && (word.meant == "" || sh.key(word.meant) != nil)
}

// portMapping matches compose's [ADDRESS:]OUTSIDE:INSIDE[/PROTOCOL], and INSIDE/PROTOCOL.
var portMapping = regexp.MustCompile(`^(?:(?:.*:)?([0-9]{1,5}):)?([0-9]{1,5})(/tcp|/udp)?$`)

// composeValue returns croft's form for a value of an app that is written as compose has it, or else "".
func composeValue(at Path, n *yaml.Node) string {
	if len(at) < 3 || at[0] != "apps" {
		return ""
	}
	_, inside := at[2:].CutMember()
	isList := n.Kind == yaml.SequenceNode && len(inside) == 1
	switch key := inside[0]; {
	case key == "command" && len(inside) == 1 && n.Kind == yaml.ScalarNode && !isNull(n):
		return "a list of words, as in args: [a, b] to keep the image's entrypoint or command: [a, b] to replace it"
	case key == "env" && isList:
		return envForm
	case key == "volumes" && (isList || len(inside) == 2 && n.Kind == yaml.ScalarNode && !isNull(n)):
		return volumesForm
	case key == "ports" && isList && len(n.Content) > 0 && portsFor(n.Content[0].Value) != "":
		return portsFor(n.Content[0].Value)
	case key == "ports" && isList:
		return portsForm
	case key == "port" || key == "ports":
		return portsFor(n.Value)
	}
	return ""
}

// portsFor returns croft's forms for one of compose's port mappings, or "" if text is none.
func portsFor(text string) string {
	match := portMapping.FindStringSubmatch(text)
	if match == nil || match[0] == match[2] {
		return ""
	}
	outside, inside, keys := match[1], match[2], []string{"port: " + match[2]}
	if match[3] == "/udp" {
		keys = append(keys, "protocol: udp")
	}
	if outside != "" && outside != inside {
		keys = append(keys, "published: "+outside)
	}
	published := fmt.Sprintf("ports: {NAME: {%s, expose: internal}}", strings.Join(keys, ", "))
	if match[3] == "/udp" {
		return published
	}
	return fmt.Sprintf("port: %s to serve it by its hostname or, to publish it with no login, %s", inside, published)
}
