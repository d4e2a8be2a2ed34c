package compose

import (
	"regexp"
	"slices"
	"strings"
)

// soleRouted returns the one service that a proxy finds through Docker, if it only passes requests on to that.
func (im *importer) soleRouted(c *container) (*container, int) {
	var routed []*container
	for _, other := range im.others(c) {
		if other.isRouted() {
			routed = append(routed, other)
		}
	}
	if len(routed) != 1 || c.isRouted() || !c.hasIdleSettings() || !routed[0].hasPlainRoute() {
		return nil, 0
	}
	return routed[0], routed[0].routedPort()
}

// idleSetting matches the flags and variables of Traefik that do what the ingress does, as [inCapitals] writes them.
var idleSetting = regexp.MustCompile(`^(TRAEFIK$|(PROVIDERS_DOCKER|CERTIFICATESRESOLVERS|LOG|ACCESSLOG|GLOBAL|PING)` +
	`(_|$)|API(_DASHBOARD)?$|ENTRYPOINTS_\w+_(ADDRESS|ASDEFAULT|HTTP_TLS|HTTP_REDIRECTIONS|FORWARDEDHEADERS))`)

func (c *container) hasIdleSettings() bool {
	var settings []string
	for word := range strings.FieldsSeq(c.commandLine()) {
		if name, value, _ := strings.Cut(word, "="); value != "false" {
			settings = append(settings, name)
		}
	}
	for _, v := range c.env {
		if name, ok := strings.CutPrefix(v.key, "TRAEFIK_"); ok && v.value != "false" {
			settings = append(settings, name)
		}
	}
	doesMore := func(name string) bool { return !idleSetting.MatchString(inCapitals(strings.ToUpper(name))) }
	return len(c.files) == 0 && len(c.proxyExtras()) == 0 && !slices.ContainsFunc(settings, doesMore)
}

var (
	hostRule       = regexp.MustCompile(`^\s*Host\([^()]*\)(\s*\|\|\s*Host\([^()]*\))*\s*$`)
	idleCaddyLabel = regexp.MustCompile(`^caddy(\.(tls|encode)(\..*)?)?$`)
)

// hasPlainRoute reports whether a service asks a proxy for all the requests to a host, and nothing else.
func (c *container) hasPlainRoute() bool {
	for key, value := range c.labels {
		isPlain := true
		switch isTraefiks := strings.HasPrefix(key, "traefik."); {
		case isTraefiks && strings.HasSuffix(key, ".rule"):
			isPlain = hostRule.MatchString(value)
		case isTraefiks && strings.HasSuffix(key, ".middlewares"):
			isPlain = !strings.Contains(strings.ReplaceAll(value, "@docker", ""), "@")
		case key == "caddy.reverse_proxy":
			isPlain = strings.HasPrefix(value, "{{")
		case strings.HasPrefix(key, "caddy"):
			isPlain = idleCaddyLabel.MatchString(key)
		}
		if !isPlain {
			return false
		}
	}
	return len(c.proxyExtras()) == 0 && strings.Trim(c.setting("VIRTUAL_PATH"), "/") == ""
}

func (c *container) isRouted() bool {
	for key := range c.labels {
		if strings.HasPrefix(key, "traefik.http.routers.") || key == "caddy" {
			return true
		}
	}
	return c.setting("VIRTUAL_HOST") != "" && !hasMark(c.setting("VIRTUAL_HOST"))
}

var (
	portLabel       = regexp.MustCompile(`^traefik\.(port|http\.services\.[^.]+\.loadbalancer\.server\.port)$`)
	caddyUpstreams  = regexp.MustCompile(`\{\{\s*upstreams\s+(\d+)`)
	middlewareLabel = regexp.MustCompile(`^traefik\.(?:http\.middlewares\.[^.]+\.(\w+)|(tcp|udp)\.)`)
)

// routedPort returns the port that a proxy is told of, or 0.
func (c *container) routedPort() int {
	var numbers []int
	for key, value := range c.labels {
		if match := caddyUpstreams.FindStringSubmatch(value); match != nil {
			numbers = append(numbers, portNumber(match[1]))
		} else if portLabel.MatchString(key) && portNumber(value) != 0 {
			numbers = append(numbers, portNumber(value))
		}
	}
	if len(numbers) == 0 {
		return portNumber(c.setting("VIRTUAL_PORT"))
	}
	return slices.Min(numbers)
}

// proxyExtras names what a service's labels have Traefik do, beyond what croft's ingress does.
func (c *container) proxyExtras() (extras []string) {
	for key := range c.labels {
		if match := middlewareLabel.FindStringSubmatch(key); match != nil {
			if kind := strings.ToLower(match[1] + match[2]); kind != "redirectscheme" && kind != "compress" {
				extras = append(extras, kind)
			}
		}
	}
	slices.Sort(extras)
	return slices.Compact(extras)
}
