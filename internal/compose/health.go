package compose

import (
	"cmp"
	"regexp"
	"strings"
	"time"
)

// A checkedURL is what a health check requests of its own container. Its port is 0 if there is no such thing.
type checkedURL struct {
	port    int
	path    string
	isHTTPS bool
}

var (
	ownURL = regexp.MustCompile(`(?:^|[\s"'(=])(https?://)?(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|\$\(hostname\)|` +
		`[\w-]+)(?::([0-9]+|\$\{?\w+\}?|[` + markClass + `]))?(/[^\s"'|;)<>\\]*)?`)
	httpClient = regexp.MustCompile(`\b(curl|wget)\b`)
	// The status page sends no login, header or body.
	needsMore   = regexp.MustCompile(`\s(-u|--user|-H|--header|-d|--data|--post-data|-X\s*POST)\b`)
	healthPath  = regexp.MustCompile(`^/[A-Za-z0-9._~/?&=%:,+@-]*$`)
	ownHostname = regexp.MustCompile(`^(localhost|[0-9.]+|\[::1\]|\$\(hostname\))$`)
)

// healthTest returns the command of a service's health check, or "".
func (c *container) healthTest() string {
	check := c.config.HealthCheck
	if check == nil || check.Disable || len(check.Test) < 2 {
		return ""
	}
	return strings.Join(check.Test[1:], " ")
}

func (c *container) checkedURL() checkedURL {
	test := c.healthTest()
	for _, match := range ownURL.FindAllStringSubmatch(test, -1) {
		scheme, host, port := match[1], match[2], match[3]
		isOwn := ownHostname.MatchString(host) && strings.Trim(host, "0123456789") != "" ||
			scheme != "" && (host == c.name || host == c.config.ContainerName)
		if !isOwn || scheme == "" && !httpClient.MatchString(test) {
			continue
		}
		url := checkedURL{port: 80, path: cmp.Or(match[4], "/"), isHTTPS: scheme == "https://"}
		if url.isHTTPS {
			url.port = 443
		}
		if strings.HasPrefix(port, "$") {
			port = c.setting(strings.Trim(port, "${}"))
		}
		if match[3] != "" {
			url.port = cmp.Or(portNumber(port), c.port)
		}
		return url
	}
	return checkedURL{}
}

// usualStart is how long croft lets a container take to be ready.
const usualStart = 3 * time.Minute

func (im *importer) addHealthChecks() {
	for _, c := range im.containers {
		test, url, at := c.healthTest(), c.checkedURL(), c.placeOf("healthcheck")
		if test == "" || c.isOneShot {
			continue
		}
		start := c.config.HealthCheck.StartPeriod
		if start != nil && c.port != 0 && time.Duration(*start) > usualStart {
			c.healthStart = time.Duration(*start).Round(time.Second)
		}
		isPlain := healthPath.MatchString(url.path) && len(passwordsInText(url.path, false)) == 0 &&
			!needsMore.MatchString(test) && !randomRun.MatchString(url.path)
		switch {
		case url.port == c.port && url.isHTTPS == c.isHTTPS && isPlain:
			c.healthPath = url.path
		case c.program.isBackend() && c.port != 0:
			// These open their port once they are ready.
		case c.port != 0:
			c.flag(at, "healthcheck is not carried: it is no plain request to port %d, so croft only connects to that",
				c.port)
		default:
			c.flag(at, "healthcheck is not carried: croft runs no command for that, and restarts what exits")
		}
	}
}
