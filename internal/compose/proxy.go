package compose

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// leadsToApp reports whether a proxy passes requests to another service, as far as can be told.
func (im *importer) leadsToApp(c *container) bool {
	if len(im.upstreams(c)) > 0 {
		return true
	}
	othersPublish := slices.ContainsFunc(im.others(c), func(other *container) bool {
		return !other.program.isBackend() &&
			slices.ContainsFunc(other.ports, func(p *port) bool { return p.isPublished })
	})
	return len(c.ports) > 0 && !othersPublish
}

// upstreams lists where a proxy's configuration names other services.
func (im *importer) upstreams(c *container) (found []mention) {
	hosts := im.hostsFor(c)
	for _, t := range c.texts() {
		for _, m := range hosts.mentions(t) {
			if m.target != c {
				found = append(found, m)
			}
		}
	}
	return found
}

// dropIdleProxy drops a proxy that only does what croft's ingress will, and returns the service behind it.
func (im *importer) dropIdleProxy() *container {
	for _, c := range im.containers {
		if !c.program.isProxy() || c.name == im.Web || im.mayBeNamed(c) || !im.isFullyRead(c) {
			continue
		}
		behind, port := im.soleUpstream(c)
		if c.program.family == dockerProxy {
			behind, port = im.soleRouted(c)
		}
		hasOtherPorts := slices.ContainsFunc(c.ports, isNotForWeb)
		if behind == nil || behind.program.isBackend() || hasOtherPorts {
			continue
		}
		im.dismiss(c)
		im.leaveOut(c, "it only leads to "+shortened(behind.name)+", as croft's ingress does")
		behind.port = port
		return behind
	}
	return nil
}

// proxyState matches where a proxy has its certificates, logs and cache.
var proxyState = regexp.MustCompile(`(?i)ssl|tls|cert|letsencrypt|acme|dhparam|^/var/(log|cache)/|^/(data|config)$`)

// isFullyRead reports whether all that configures a proxy is known, and it has nothing of its own to serve.
func (im *importer) isFullyRead(c *container) bool {
	if c.last("build") != nil || c.lacksEnvFile || c.hasHooks() || len(c.config.VolumesFrom) > 0 {
		return false
	}
	for _, config := range c.config.Configs {
		if c.fileAt(path.Join("/", cmp.Or(config.Target, config.Source))) == nil {
			return false
		}
	}
	for _, e := range c.writtenMounts() {
		isRead := c.fileAt(e.Target) != nil || c.hasFilesIn(e.Target)
		isState := proxyState.MatchString(e.Target) && !settingsFile.MatchString(e.Target)
		if !isRead && !isState && !clockFile.MatchString(e.Target) && !engineSocket.MatchString(e.Source) {
			return false
		}
	}
	return !slices.ContainsFunc(im.others(c), func(other *container) bool { return sharesVolume(c, other) })
}

func isNotForWeb(p *port) bool { return !slices.Contains([]int{80, 443, 8080, 8443}, p.number) }

// idleDirective matches the statements of nginx and Caddy that pass everything on, or do what the ingress does.
var idleDirective = regexp.MustCompile(`^(` +
	`(events|http|server|location\s+/|upstream\s+\S+|map\s+\$http_upgrade\s+\S+)|default\s+upgrade|(''|"")\s+close|` +
	`(user|pid|worker_\w+|sendfile|keepalive\w*|listen|server_name|server_tokens|access_log|error_log|default_type|` +
	`client_max_body_size|gzip\w*|ssl_(certificate\w*|protocols|ciphers|session_\w+|prefer_\w+)|http2|` +
	`proxy_(http_version|\w+_timeout|buffer\w*|request_buffering)|email|tls|encode)\s.*|` +
	`proxy_redirect\s+off|include\s+\S*mime\.types|return\s+30[18]\s+https://\$\w+\$request_uri|` +
	`proxy_set_header\s+(?i:Host|Upgrade|Connection|X-Real-IP|X-Forwarded-(For|Proto|Host|Port))\s.*|` +
	`proxy_pass\s+http://[\w.-]+(:\d+)?/?|(reverse_proxy|server)\s+(http://)?[\w.-]+:\d+|` +
	// The address of one of Caddy's sites.
	`(https?://)?(:\d+|localhost(:\d+)?|\S*[.$` + markClass + `][^\s/]*)` +
	`)$`)

var (
	configComment = regexp.MustCompile(`(?m)(^|\s)#.*`)
	placeholder   = regexp.MustCompile(`\{\$[^{}\s]*\}|\$\{\w+\}`)
	caddyOneLiner = regexp.MustCompile(`^caddy reverse-proxy( --(from|to)[ =]\S+)+$`)
)

// soleUpstream returns where a proxy passes every request, if that is all that it does.
func (im *importer) soleUpstream(c *container) (*container, int) {
	upstreams := im.upstreams(c)
	if len(upstreams) == 0 || c.commandLine() != "" && !caddyOneLiner.MatchString(c.commandLine()) {
		return nil, 0
	}
	port := 0
	for _, m := range upstreams {
		if m.target != upstreams[0].target || m.port != 0 && port != 0 && m.port != port {
			return nil, 0
		}
		port = max(port, m.port)
	}
	for _, f := range c.files {
		if isCertificate(f.content) || isOneMark(f.content) {
			continue
		}
		config := placeholder.ReplaceAllString(configComment.ReplaceAllString(f.content, ""), "$$")
		endsStatement := func(r rune) bool { return strings.ContainsRune(";{}\n", r) }
		for statement := range strings.FieldsFuncSeq(config, endsStatement) {
			if statement = strings.TrimSpace(statement); statement != "" && !idleDirective.MatchString(statement) {
				return nil, 0
			}
		}
	}
	return upstreams[0].target, port
}

func isCertificate(content string) bool { return strings.HasPrefix(content, "-----BEGIN ") }

// portNumber returns 0 for what is not one.
func portNumber(text string) int {
	number, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return int(number)
}

// flagProxies says what is left to do for those that stay.
func (im *importer) flagProxies() {
	for _, c := range im.containers {
		makesCertificates := strings.Contains(c.image, "caddy") ||
			slices.ContainsFunc(c.ports, func(p *port) bool { return p.number == 443 })
		switch {
		case !c.program.isProxy() || len(im.containers) == 1:
		case c != im.web && len(c.ports) > 0 || c != im.web && c.usesHostNetwork:
			c.flag(c.at, "%s may do more than croft's ingress, so it stays, but no request reaches it; "+
				"remove it if the app works without", shortened(c.name))
		case c == im.web && makesCertificates:
			c.flag(c.at, "%s does more than croft's ingress, so it stays; have it serve plain HTTP on port %d, "+
				"for any host", shortened(c.name), c.port)
		}
	}
}
