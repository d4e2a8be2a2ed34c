package spec

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
)

// A form is what a kind of string looks like.
type form struct {
	// what follows "expected" in a message, and describes the value in the schema and the manual.
	what string
	// pattern also goes in the schema, so it keeps to what Go and JavaScript read alike.
	pattern *regexp.Regexp
	// normalize makes the checks that a pattern cannot, and returns the value's normal spelling.
	normalize func(string) (string, error)
	// repair guesses what a refused value was meant to be. The guess is printed, so a form whose values may hold
	// a credential has none.
	repair func(string) string
}

// errMisfit is for a normalize function that has nothing to add to its form's description.
var errMisfit = errors.New("does not fit its form")

// read returns the normal spelling of text, or what is wrong with it.
func (f *form) read(text string) (string, error) {
	value, err := f.fit(text)
	if !errors.Is(err, errMisfit) {
		return value, err
	}
	var meant string
	if f.repair != nil {
		meant, _ = f.fit(f.repair(text))
	}
	return "", fmt.Errorf("expected %s%s", f.what, didYouMean(meant))
}

func (f *form) fit(text string) (string, error) {
	if strings.Contains(text, "((") || f.pattern != nil && !f.pattern.MatchString(text) {
		return "", errMisfit
	}
	if f.normalize == nil {
		return text, nil
	}
	return f.normalize(text)
}

// whole compiles a pattern that must match all of a string.
func whole(pattern string) *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") }

const (
	hostPattern    = `(?:[A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]+)?`
	urlPathPattern = `/[A-Za-z0-9._~/?&=%:,+@-]*`
	// letterPattern takes whatever is not ASCII for a letter, since JavaScript may not know Unicode's classes.
	letterPattern = `(?:[A-Za-z0-9]|[^\x00-\x7f])`
	linePattern   = `[^\x00-\x1f\x7f]+`
)

func labelForm(limit int) *form {
	return &form{
		what:    fmt.Sprintf("a name of up to %d lower-case letters, digits and inner hyphens", limit),
		pattern: whole(fmt.Sprintf(`[a-z0-9](?:[a-z0-9-]{0,%d}[a-z0-9])?`, limit-2)),
		repair:  repairLabel,
	}
}

// forms holds the forms by the names that tags use.
var forms = map[string]*form{
	// Names.
	"label": labelForm(63),
	// Objects are named after an app, with prefixes and suffixes, and those names are labels too.
	"app": labelForm(40),
	// A service's name is a hostname, and that of a Service.
	"member": {
		what:    "a name of lower-case letters, digits and inner hyphens that starts with a letter",
		pattern: whole(`[a-z](?:[a-z0-9-]*[a-z0-9])?`),
		repair:  repairLabel,
	},
	// Kubernetes holds a port's name to the rules of IANA's service names.
	"port": {
		what:      "a name of up to 15 lower-case letters, digits and single inner hyphens, that starts with a letter",
		pattern:   whole(`[a-z](?:-?[a-z0-9])*`),
		normalize: normalizePortName,
		repair:    repairLabel,
	},
	// Which components exist is for a Check to know.
	"component": {what: "the name of a component"},
	"user": {
		what:    `a name of lower-case letters and digits, with ".", "_" or "-" between them`,
		pattern: whole(`[a-z0-9](?:[a-z0-9._-]{0,61}[a-z0-9])?`),
		repair:  strings.ToLower,
	},
	"group": {
		what:      `a name of letters, digits, "_" and "-"`,
		pattern:   whole(`[A-Za-z0-9_-]{1,63}`),
		normalize: normalizeGroup,
	},
	"word": {what: `a name of letters, digits, ".", "_" and "-"`, pattern: whole(`[A-Za-z0-9][A-Za-z0-9._-]*`)},
	"title": {
		what:      `a name of letters and digits, with spaces, ".", "_" or "-" between them`,
		pattern:   whole(letterPattern + `(?:(?:[ ._-]|` + letterPattern + `)*` + letterPattern + `)?`),
		normalize: normalizeTitle,
	},
	"pattern":  {what: `one line with no comma, for which "?" can stand`, pattern: whole(`[^,\n]+`)},
	"capitals": {what: `a name of capitals, digits and "_"`, pattern: whole(`[A-Z_][A-Z0-9_]*`)},
	"variable": {
		what:    `a name of letters, digits, "_", "." and "-" that starts with a letter or "_"`,
		pattern: whole(`[A-Za-z_][A-Za-z0-9_.-]*`),
	},
	"header": {what: "a header's name, such as X-Api-Key", pattern: whole(`[A-Za-z0-9][A-Za-z0-9_-]*`)},
	"extension": {
		what:    `a name of lower-case letters, digits, "_" and "-"`,
		pattern: whole(`[a-z][a-z0-9_-]{0,62}`),
		repair:  strings.ToLower,
	},
	"interface": {what: "an interface's name, such as wg0", pattern: whole(`[A-Za-z0-9][A-Za-z0-9._-]{0,14}`)},
	"backend": {
		what:    "an rclone backend, such as sftp or s3",
		pattern: whole(`[a-z0-9]+(?: [a-z0-9]+)*`),
		repair:  strings.ToLower,
	},
	"branch": {
		what:    "a branch's name, such as main",
		pattern: whole(`[A-Za-z0-9_][A-Za-z0-9_-]*(?:[./][A-Za-z0-9_-]+)*`),
	},
	"locale": {
		what:      "C, or a locale in UTF-8 such as C.UTF-8 or de_DE.UTF-8",
		pattern:   whole(localePattern),
		normalize: normalizeLocale,
		repair:    repairLocale,
	},
	"caption": {
		what:      "one line of up to 200 characters",
		pattern:   whole(`[^\x00-\x1f\x7f]{1,200}`),
		normalize: normalizeCaption,
	},
	"capability": {
		what:      "a Linux capability, such as NET_RAW",
		normalize: normalizeCapability,
		repair:    repairCapability,
	},
	"line": {what: "one line of text", pattern: whole(linePattern)},

	// Addresses.
	"domain": {what: "a domain, such as example.com", normalize: normalizeDomain},
	"host": {
		what:      `a first label such as www, "@" for the domain itself, or a whole name such as example.org`,
		normalize: normalizeHost,
		repair:    repairHost,
	},
	"subnet":   {what: "an IP address, or a network such as 192.168.1.0/24", normalize: normalizeSubnet},
	"registry": {what: "a registry's host, such as ghcr.io", pattern: whole(`[a-z0-9][a-z0-9.-]*(?::[0-9]+)?`)},
	"address": {
		what:      "an IP address",
		pattern:   whole(`[0-9A-Fa-f:.]+`),
		normalize: normalizeAddress,
		repair:    repairAddress,
	},
	"email": {
		what:    "an email address",
		pattern: whole(`[A-Za-z0-9_%+'-]+(?:\.[A-Za-z0-9_%+'-]+)*@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*`),
		repair:  repairEmail,
	},
	"machine": {
		what:    "a host's name or an IPv4 address, with no port, such as smtp.example.com",
		pattern: whole(`[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*`),
	},
	"chat": {
		what:    `a chat's number such as -1001234567890, or a channel's name such as "@alerts"`,
		pattern: whole(`-?[0-9]+|@[A-Za-z][A-Za-z0-9_]*`),
	},
	"server": {
		what:      "an http:// or https:// URL with no path, such as https://192.168.1.20:5001",
		pattern:   whole(`https?://\S+`),
		normalize: normalizeServer,
	},
	"url": {what: "an http:// or https:// URL", pattern: whole(`https?://\S+`), normalize: normalizePlainURL},
	"git": {
		what:      "an ssh:// or https:// URL, or git@host:path",
		pattern:   whole(`(?:ssh|https?)://[^\s/]+/\S+|` + scpPattern),
		normalize: normalizeGitURL,
	},
	"repository": {
		what:      "an https:// or oci:// URL",
		pattern:   whole(`(?:https?|oci)://\S+`),
		normalize: normalizePlainURL,
	},
	"callback": {
		what:    "a path such as /oauth/callback, or a whole URL",
		pattern: whole(`(?:[A-Za-z][A-Za-z0-9+.-]*:)?` + urlPathPattern),
		repair:  repairPath,
	},
	"target": {
		what:      "an address such as nas.lan:9100",
		pattern:   whole(`(?:https?://)?` + hostPattern + `(?:/\S*)?`),
		normalize: normalizeTarget,
	},
	"resolver": {what: "an IP address, with or without a port", normalize: normalizeResolver},
	"pem":      {what: "the text of one or more certificates in PEM", normalize: normalizePEM},
	"probe": {
		what: "a URL with one of the schemes http, https, tcp, udp, sctp, icmp, tls, starttls, ws, wss, grpc, " +
			"grpcs and ssh",
		pattern:   whole(`(?:https?|tcp|udp|sctp|icmp|tls|starttls|wss?|grpcs?|ssh)://\S+`),
		normalize: normalizeURL,
	},

	// Paths.
	"path": {what: `a URL path that starts with "/"`, pattern: whole(urlPathPattern), repair: repairPath},
	// A prefix ends up in a Traefik rule, in a file that Traefik runs as a Go template.
	"prefix": {
		what:      `a path prefix such as /api, of letters, digits and . _ ~ @ -`,
		pattern:   whole(`/|(?:/[A-Za-z0-9._~@-]+)+/?`),
		normalize: normalizePrefix,
		repair:    func(text string) string { return repairPath(strings.TrimRight(text, "*")) },
	},
	"absolute": {
		what:      `an absolute path other than "/"`,
		pattern:   whole(`/` + linePattern),
		normalize: normalizeAbsolute,
	},
	"workdir": {what: "an absolute path", pattern: whole(`/|/` + linePattern)},
	"device": {
		what:      "a path in /dev, or two as in /dev/serial/by-id/stick:/dev/ttyUSB0",
		pattern:   whole(`/dev/` + linePattern),
		normalize: normalizeDevice,
	},
	"nfs": {
		what:    `a server and a path, such as "192.168.1.20:/volume1/media"`,
		pattern: whole(`(?:[A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:.]+\]):/(?:` + linePattern + `)?`),
	},
	"relative": {
		what:      "a path inside the folder of " + FileName,
		pattern:   whole(linePattern),
		normalize: normalizeRelative,
	},
	"folder": {
		what:      `a folder such as croft/home, of letters, digits, ".", "_" and "-"`,
		pattern:   whole(`[A-Za-z0-9._/-]+`),
		normalize: normalizeFolder,
	},
	"file": {
		what:      `a clean absolute path, or a bare name of letters, digits, ".", "_" and "-"`,
		pattern:   whole(`/` + linePattern + `|[A-Za-z0-9._-]+`),
		normalize: normalizeFileName,
		repair:    path.Clean,
	},

	// Versions.
	"image": {
		what: "an image with an exact tag or digest, such as docker.io/library/nginx:1.29.1",
		pattern: whole(`(?:[A-Za-z0-9.-]+(?::[0-9]+)?/)?[a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*` +
			`(?::\w[\w.-]{0,127})?(?:@sha256:[0-9a-f]{64})?`),
		normalize: normalizeImage,
	},
	"semver": {
		what:    "an exact version, such as 1.2.3",
		pattern: whole(`v?[0-9]+\.[0-9]+\.[0-9]+(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?`),
	},
	"version": {
		what:      "an exact version or image tag",
		pattern:   whole(`\w[\w.+-]*(?:@sha256:[0-9a-f]{64})?`),
		normalize: normalizeVersion,
	},
	"go": {
		what:      "a Go package at an exact version, such as miniflux.app/v2@v2.3.5",
		pattern:   whole(`\S+@\S+`),
		normalize: normalizeGoPackage,
	},

	// Amounts. Kubernetes would also take 10 for ten bytes and 512m for half of one, which nobody means.
	"bytes": {
		what:      "an amount such as 512Mi or 10Gi",
		pattern:   whole(`[0-9]{1,9}(?:\.[0-9]{1,3})?(?:[KMGTP]i|[kMGTP])`),
		normalize: normalizePositive,
		repair:    repairBytes,
	},
	"cpu": {
		what:      "a number of cores, such as 2, 0.5 or 500m",
		pattern:   whole(`[0-9]{1,4}(?:\.[0-9]{1,3})?|[0-9]{1,7}m`),
		normalize: normalizePositive,
	},
	"retention": {
		what:    "a number of days, weeks or years, such as 30d, 8w or 1y",
		pattern: whole(`[1-9][0-9]{0,3}[dw]|[1-9][0-9]?y`),
		repair:  repairRetention,
	},

	// Times.
	"timezone": {what: "a time zone, such as Europe/Paris", normalize: normalizeTimezone},
	"schedule": {what: `a schedule such as "30 3 * * *" or "@daily"`, normalize: normalizeSchedule},

	"condition": {
		what:      `a Gatus condition such as "[STATUS] == 200", with spaces around the operator`,
		pattern:   whole(linePattern + ` (?:==|!=|<=|>=|<|>) ` + linePattern),
		normalize: normalizeCondition,
	},
}

// Normalize returns the normal spelling of a "domain", a "label" or an "address" that croft.yaml left to a secret. The
// error does not hold the value.
func Normalize(kind, value string) (string, error) {
	normal, err := forms[kind].fit(value)
	if err != nil {
		return "", errors.New("expected " + forms[kind].what)
	}
	return normal, nil
}
