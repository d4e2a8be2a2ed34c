package model

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// An address is a name in some configuration that may be a Service's.
type address struct {
	text   fluxbuild.Value
	offset int
	// namespace is empty for a bare name, and port if it is not known.
	name, namespace, port string
	// qualified is set if the name can be nothing but a Service's.
	qualified bool
}

var (
	// hostKey matches the names of the settings that hold a host without its port.
	hostKey = regexp.MustCompile(`(?i)(host|hostname|server|addr|address|endpoint)$`)
	// undialledKey matches those whose addresses are shown, compared or announced, and not dialled.
	undialledKey = regexp.MustCompile(`(?i)no_?proxy|advertise|origin|allowed|trusted|redirect|callback|audience|` +
		`description|annotations|dnsnames|(external|public|root)_?url`)
	schemePorts = map[string]string{"http": "80", "https": "443", "ws": "80", "wss": "443"}
)

func inHostName(c byte) bool {
	isLetterOrDigit := 'a' <= c && c <= 'z' || '0' <= c && c <= '9'
	return isLetterOrDigit || c == '-' || c == '.'
}

// addressesIn finds the hosts in a text that are in a URL or have a port. If the text is known to be a host, it needs
// neither.
func addressesIn(v fluxbuild.Value, isHost bool) []address {
	var found []address
	text, offset := v.Text(), 0
	for line := range strings.Lines(text) {
		for start := 0; start < len(line); {
			if line[start] == '#' && (start == 0 || line[start-1] == ' ') {
				break
			}
			end := start
			for end < len(line) && inHostName(line[end]) {
				end++
			}
			a, ok := addressAt(line[:start], line[start:end], line[end:], isHost && end-start == len(text))
			if ok && !undialledKey.MatchString(settingOf(line[:start])) {
				a.text, a.offset = v, offset+start
				found = append(found, a)
			}
			start = end + 1
		}
		offset += len(line)
	}
	return found
}

// settingOf returns the name of the setting that a line starts with.
func settingOf(line string) string {
	return line[:max(strings.IndexAny(line[:min(len(line), 100)], ":="), 0)]
}

func addressAt(before, host, after string, isHost bool) (address, bool) {
	if host == "" || after != "" && !strings.ContainsRune(":/?,;)]\"'` \t\r\n", rune(after[0])) {
		return address{}, false
	}
	var a address
	inURL := strings.HasSuffix(before, "://") || strings.HasSuffix(before, "@")
	if rest, ok := strings.CutPrefix(after, ":"); ok {
		a.port = rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
		// Digits that go on are an image's tag or a password, or run into an unknown.
		next := rest[len(a.port):]
		goesOn := next != "" && (inHostName(next[0]) || next[0] == '@' || next[0] >= utf8.RuneSelf)
		if a.port == "" || goesOn {
			return address{}, false
		}
	} else if scheme, ok := strings.CutSuffix(before, "://"); ok {
		a.port = schemePorts[scheme[len(strings.TrimRight(scheme, "htpsw")):]]
	} else if !isHost {
		namesService := strings.Contains(host, ".svc") &&
			(inURL || hostKey.MatchString(strings.TrimRight(before, " \t:=\"'")))
		if !namesService {
			return address{}, false
		}
	}
	if !inURL && before != "" && !strings.ContainsRune("=,;([\"'` \t", rune(before[len(before)-1])) {
		return address{}, false
	}
	host, a.qualified = strings.CutSuffix(strings.TrimSuffix(strings.TrimSuffix(host, "."), ".cluster.local"), ".svc")
	labels := strings.Split(host, ".")
	if a.qualified && len(labels) == 3 {
		labels = labels[1:] // one pod of a headless Service
	}
	a.name = labels[0]
	if len(labels) == 2 {
		a.namespace = labels[1]
	}
	_, err := strconv.Atoi(a.name)
	return a, len(labels) <= 2 && err != nil
}

// callsIn turns addresses into calls, for those that are a Service's. A bare name is looked up beside the callers.
func (n *Network) callsIn(addresses []address, by *fluxbuild.Object, from []*PodSet) []NetCall {
	if len(from) == 0 {
		return nil
	}
	var calls []NetCall
	for _, a := range addresses {
		if a.namespace == "" {
			a.namespace = from[0].Namespace
		}
		s := n.service(from[0].Target, a.namespace, a.name)
		if s == nil {
			continue
		}
		onlyGuessed := !a.qualified && n.services[s.ID] == nil
		callsItself := slices.ContainsFunc(s.pods, func(pods *PodSet) bool { return pods.By == by })
		if onlyGuessed || callsItself {
			continue
		}
		calls = append(calls, callTo(s, a.port, a.text.At(a.offset), by.String()+" is set to call", from)...)
	}
	return calls
}

// addressesBelow finds the addresses in values, or in a container's variables and arguments.
func addressesBelow(top fluxbuild.Value) []address {
	var found []address
	charts.VisitValues(top, func(v fluxbuild.Value) bool {
		key, value := v.Key(), v
		if charts.IsText(v.Get("name")) && charts.IsText(v.Get("value")) {
			key, value = v.Get("name").Text(), v.Get("value")
		}
		if flag, _, ok := strings.Cut(value.Text(), "="); ok && strings.HasPrefix(flag, "-") {
			key = flag
		}
		// The addresses in an embedded manifest are for that object's controller.
		embedded := v.Get("apiVersion").Exists() && v.Get("kind").Exists() && v.Get("kind").Text() != "ConfigMap"
		if embedded || undialledKey.MatchString(key) || switchedOn(v.Get("enabled"), true) != Surely {
			return false
		}
		if charts.IsText(value) {
			found = append(found, addressesIn(value, hostKey.MatchString(key))...)
		}
		return !charts.IsText(value)
	})
	return found
}

// AddressCalls lists the connections that variables, arguments, ConfigMaps and Helm values ask for. It reads no Secret.
func (c *Cluster) AddressCalls() []NetCall {
	n := c.Network()
	var calls []NetCall
	type entry struct {
		store fluxbuild.ID
		key   string
	}
	read := map[entry][]address{}
	for _, w := range c.Workloads() {
		from := n.podsOf[w.Object]
		if len(from) == 0 || from[0].Replicas == 0 {
			continue
		}
		uses := usesOfVolumes(w)
		for _, container := range w.containers() {
			uses = append(uses, usesIn(w.Object, container, containerUses)...)
			for _, field := range []string{"env", "command", "args"} {
				calls = append(calls, n.callsIn(addressesBelow(container.Get(field)), w.Object, from)...)
			}
		}
		for _, u := range uses {
			for key, text := range c.configTexts(u) {
				addresses, seen := read[entry{u.Store, key}]
				if !seen && !undialledKey.MatchString(key) {
					addresses = addressesIn(text, hostKey.MatchString(key))
				}
				read[entry{u.Store, key}] = addresses
				calls = append(calls, n.callsIn(addresses, w.Object, from)...)
				if !seen && strings.Contains(text.Text(), "kubernetes_sd_configs") {
					calls = append(calls, n.discoveryCalls(text, from[0])...)
				}
			}
		}
	}
	for _, r := range c.Releases() {
		for _, layer := range r.Layers {
			if !layer.InSecret() {
				// A later layer may replace the address.
				addresses := slices.DeleteFunc(addressesBelow(layer), func(a address) bool {
					path, _, inList := strings.Cut(a.text.Path(), "[")
					final := r.Value(strings.TrimPrefix(path, "spec.values."))
					if inList {
						return final.Exists() && len(final.Strings(a.text.Text())) == 0
					}
					return final.Exists() && !final.Equal(a.text)
				})
				calls = append(calls, n.callsIn(addresses, r.Object, n.podsOf[r.Object])...)
			}
		}
	}
	return calls
}

// configTexts yields the entries of a ConfigMap that a pod uses.
func (c *Cluster) configTexts(u Use) iter.Seq2[string, fluxbuild.Value] {
	return func(yield func(string, fluxbuild.Value) bool) {
		store := c.Store(u.Store)
		if store == nil || store.Type != "ConfigMap" {
			return
		}
		for _, key := range slices.Sorted(maps.Keys(store.Data)) {
			namesKey := func(k fluxbuild.Value) bool { return k.Text() == key }
			used := len(u.Keys) == 0 || slices.ContainsFunc(u.Keys, namesKey)
			if used && store.Maker != nil && !yield(key, store.Data[key]) {
				return
			}
		}
	}
}
