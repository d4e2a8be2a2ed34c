package programs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

var oauth2ProxyConfig = &check.Rule{
	Name:    "oauth2-proxy-config",
	Summary: "oauth2-proxy is given an option that it does not know, or options that break signing in.",
	Doc: `The rule reads arguments, variables and the config file, in a pod or in the values of the oauth2-proxy and
app-template charts. An option that takes a list is singular as a flag and plural as a variable or a key:
--whitelist-domain, but OAUTH2_PROXY_WHITELIST_DOMAINS. An unknown variable is ignored, and an unknown flag or key stops
the program.

It is an error if browsers refuse the cookie: one named __Host- with a domain or a path, or one named __Host- or
__Secure- that is not secure. It is a warning if a name is unknown, or if a proxy without upstreams of its own shares
its cookie with a domain to which whitelist-domain allows no redirect, so that people do not get back to the page they
asked for. It is a note if an OIDC provider is used without PKCE, or if an unknown name may be of a newer release.`,
	Run: func(p *check.Pass) {
		for _, c := range p.Processes() {
			if !c.Runs("oauth2-proxy") {
				continue
			}
			if c.Wrapped() || c.Version() != nil && slices.Compare(c.Version(), oauth2ProxyOldest) < 0 {
				p.Skip(c.By.String(),
					"oauth2-proxy is started by a script or is older than version 7, so its options were not checked")
				continue
			}
			proxy := oauth2ProxyOf(p, c)
			checkOptionNames(p, proxy)
			checkCookiePrefix(p, proxy)
			checkRedirects(p, proxy)
			checkPKCE(p, proxy)
		}
	},
}

func checkOptionNames(p *check.Pass, proxy *oauth2Proxy) {
	for _, option := range proxy.options {
		_, known := option.flag()
		usedOtherwise := option.form == asVariable && (proxy.alpha || proxy.refersTo(option.name))
		if known || usedOtherwise {
			continue
		}
		if name, _, spaced := strings.Cut(option.name, " "); spaced && option.form == asFlag {
			p.Report(check.Warning, option.at, "Put = between them.",
				"oauth2-proxy takes --%s and the value after the space for one unknown flag", name)
			continue
		}
		severity, fix := check.Warning, "Correct the name, or remove it."
		if meant, ok := option.meant(); ok {
			fix = fmt.Sprintf("Write %s.", meant)
		} else if proxy.Version() == nil || slices.Compare(proxy.Version(), oauth2ProxyNewest) > 0 {
			severity, fix = check.Note, "Correct the name, unless the option is newer than oauth2-proxy 7.15."
		}
		switch option.form {
		case asVariable:
			p.Report(severity, option.at, fix, "oauth2-proxy ignores the variable %s", option.name)
		case asFlag:
			p.Report(severity, option.at, fix, "oauth2-proxy has no flag --%s", option.name)
		case asKey:
			p.Report(severity, option.at, fix, "oauth2-proxy's config file has no key %s", option.name)
		}
	}
}

// refersTo reports whether the kubelet puts a variable into an option.
func (o *oauth2Proxy) refersTo(variable string) bool {
	return slices.ContainsFunc(o.options, func(option proxyOption) bool {
		return strings.Contains(strings.Join(option.values, ""), "$("+variable+")")
	})
}

// meant returns the right spelling of an unknown option, in the same form.
func (o proxyOption) meant() (string, bool) {
	word := strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(o.name, oauth2ProxyPrefix)), "_", "-")
	flag, ok := suggest.Closest(strings.TrimLeft(word, "-"), slices.Collect(maps.Keys(oauth2ProxyKeys)))
	switch key := oauth2ProxyKeys[flag]; o.form {
	case asFlag:
		return "--" + flag, ok
	case asVariable:
		return oauth2ProxyPrefix + strings.ToUpper(key), ok && key != ""
	default:
		return key, ok && key != ""
	}
}

func checkCookiePrefix(p *check.Pass, proxy *oauth2Proxy) {
	name := proxy.setting("cookie-name")
	refuse := func(cause proxySetting, fix, message string) {
		isSure := proxy.sure(name) && proxy.sure(cause)
		doubt := cmp.Or(model.Dormant(proxy.By),
			fluxbuild.Unless("a setting that cannot be read overrides it").If(!isSure))
		p.ReportUnless(doubt, nil, cause.at(), fix, "browsers refuse a cookie %s, so nobody can sign in", message)
	}
	hostOnly := strings.HasPrefix(name.text(), "__Host-")
	const rename = "Start the cookie's name with __Secure- instead, or remove this option."
	domains := proxy.setting("cookie-domain")
	surelyDomain := func(domain string) bool { return strings.Contains(domain, ".") || model.LiteralIn(domain) }
	if hostOnly && slices.ContainsFunc(domains.list(), surelyDomain) {
		refuse(domains, rename, "named __Host- that has a domain")
	}
	folder := proxy.setting("cookie-path")
	belowRoot := folder.set() && model.LiteralIn(folder.text()) && folder.text() != "/"
	if hostOnly && belowRoot {
		refuse(folder, rename, "named __Host- whose path is not /")
	}
	mustBeSecure := hostOnly || strings.HasPrefix(name.text(), "__Secure-")
	if secure := proxy.setting("cookie-secure"); mustBeSecure && secure.text() == "false" {
		refuse(secure, "Remove this option, or the prefix of the cookie's name.",
			"named __Host- or __Secure- that is not secure")
	}
}

func checkRedirects(p *check.Pass, proxy *oauth2Proxy) {
	domains, allowed := proxy.setting("cookie-domain"), proxy.setting("whitelist-domain")
	// In front of its own upstream, the proxy redirects by path alone.
	if proxy.alpha || slices.ContainsFunc(proxy.setting("upstream").list(), func(upstream string) bool {
		return !strings.HasPrefix(upstream, "static:") && !strings.HasPrefix(upstream, "file:")
	}) {
		return
	}
	_, callback, _ := strings.Cut(proxy.setting("redirect-url").text(), "://")
	callback, _, _ = strings.Cut(callback, "/")
	for _, domain := range domains.list() {
		shared := strings.HasPrefix(domain, ".") || model.LiteralIn(domain) && strings.HasSuffix(callback, "."+domain)
		mayAllow := func(entry string) bool { return mayAllowUnder(entry, domain) }
		switch {
		case !shared || slices.ContainsFunc(allowed.list(), mayAllow):
			continue
		case !proxy.sure(allowed):
			p.Skip(proxy.By.String(),
				"some of oauth2-proxy's options cannot be read, so its redirect allow-list was not checked")
		case allowed.set():
			p.Report(check.Warning, allowed.at(),
				"Add the cookie's domain, with a dot in front so that it covers the hosts under it.",
				"oauth2-proxy's redirect allow-list has no host under the domain that shares its cookie")
		default:
			p.Report(check.Warning, domains.at(),
				"Set --whitelist-domain, OAUTH2_PROXY_WHITELIST_DOMAINS or whitelist_domains to the domain, "+
					"with a dot in front.",
				"oauth2-proxy shares its cookie with a domain, but has no redirect allow-list, "+
					"so it sends nobody back to another host")
		}
		return
	}
}

// mayAllowUnder reports whether an entry of the allow-list may admit some host under a domain.
func mayAllowUnder(entry, domain string) bool {
	if !model.LiteralIn(entry) || !model.LiteralIn(domain) {
		return true
	}
	host, _, _ := strings.Cut(strings.TrimPrefix(entry, "*"), ":")
	domain = "." + strings.TrimPrefix(domain, ".")
	return strings.HasSuffix(host, domain) || strings.HasPrefix(host, ".") && strings.HasSuffix(domain, host)
}

func checkPKCE(p *check.Pass, proxy *oauth2Proxy) {
	provider, method := proxy.setting("provider"), proxy.setting("code-challenge-method")
	usesOIDC := !proxy.alpha && model.LiteralIn(provider.text()) && strings.HasSuffix(provider.text(), "oidc")
	lacksPKCE := !method.set() && proxy.sure(method) && !proxy.setting("force-code-challenge-method").set()
	if usesOIDC && lacksPKCE {
		p.Report(check.Note, provider.at(), "Set the option code-challenge-method to S256.",
			"oauth2-proxy uses no PKCE unless it is told to, and a provider that demands it refuses the sign-in")
	}
}
