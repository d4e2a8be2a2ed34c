package rules

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

var hostNotInCertificate = &check.Rule{
	Name:    "host-not-in-certificate",
	Summary: "A host is served with a certificate that does not cover it.",
	Doc: `Browsers then refuse the site. A wildcard covers exactly one label: *.example.org covers neither
example.org nor a.b.example.org. Names that end in the same unknown variable are compared by what stands before it.

It is a warning, for an Ingress, an IngressRoute, a Gateway's listener or a route to one, where a Certificate in git
makes the TLS Secret. The rule is quiet if the controller may serve another Certificate that covers the host: its
default one, or with Traefik any.`,
	Run: runHostNotInCertificate,
}

func runHostNotInCertificate(p *check.Pass) {
	if len(p.OfType(model.CertificateType)) == 0 {
		return
	}
	for _, o := range p.OfType(model.IngressType) {
		for _, tls := range o.Select("spec.tls.*") {
			// Another entry may be for the same host, and one without hosts is for those of all rules.
			hosts, secrets := tls.Get("hosts").Items(), o.Select("spec.tls.*.secretName")
			if len(hosts) == 0 {
				hosts = o.Select("spec.rules.*.host")
			}
			if len(secrets) == len(o.Select("spec.tls.*")) {
				checkHosts(p, o, hosts, secretsNamed(o, append([]fluxbuild.Value{tls.Get("secretName")}, secrets...)))
			}
		}
	}
	for _, o := range p.OfType(model.TraefikTypes("IngressRoute")...) {
		for _, rule := range o.Select("spec.routes.*.match") {
			checkHostNames(p, o, rule, hostsInRule(rule.Text()), secretsNamed(o, o.Select("spec.tls.secretName")))
		}
	}
	for _, gateway := range p.OfType(model.GatewayType) {
		for _, listener := range gateway.Select("spec.listeners.*") {
			checkHosts(p, gateway, listener.Select("hostname"), secretsOfListener(gateway, listener))
		}
	}
	for _, r := range p.References(model.Gateways) {
		if gateway := p.Find(r.To); gateway != nil {
			for _, host := range r.Hosts {
				checkHosts(p, r.By, []fluxbuild.Value{host}, secretsForHost(r, gateway, host.Text()))
			}
		}
	}
}

func secretsNamed(o *fluxbuild.Object, names []fluxbuild.Value) []fluxbuild.ID {
	var secrets []fluxbuild.ID
	for _, name := range names {
		secrets = append(secrets, charts.Beside(o, "Secret", name.Text()))
	}
	return secrets
}

// hostsInRule returns the arguments of Host in one of Traefik's rules, unless the rule negates something.
func hostsInRule(rule string) []string {
	if strings.Contains(rule, "!Host") || strings.Contains(rule, "!(") {
		return nil
	}
	var hosts []string
	for _, call := range strings.Split(rule, "Host(")[1:] {
		arguments, _, _ := strings.Cut(call, ")")
		hosts = append(hosts, strings.FieldsFunc(arguments, func(r rune) bool {
			return strings.ContainsRune("`\", \n", r)
		})...)
	}
	return hosts
}

func secretsOfListener(gateway *fluxbuild.Object, listener fluxbuild.Value) []fluxbuild.ID {
	if listener.Get("tls", "mode").Text() == "Passthrough" {
		return nil
	}
	var secrets []fluxbuild.ID
	for _, reference := range listener.Select("tls.certificateRefs.*") {
		secrets = append(secrets, gateway.Refer("Secret", reference))
	}
	return secrets
}

// secretsForHost returns the Secrets of the listeners that may serve one of a route's hosts. It returns none if a
// listener is for that very host, since the listener then answers for it.
func secretsForHost(r model.Reference, gateway *fluxbuild.Object, host string) []fluxbuild.ID {
	var secrets []fluxbuild.ID
	for _, listener := range listenersFor(r, gateway) {
		// Unlike a certificate's, a listener's wildcard stands for any number of labels.
		own := listener.Get("hostname").Text()
		suffix, isWildcard := strings.CutPrefix(own, "*")
		switch {
		case own == "" || isWildcard && strings.HasSuffix(host, suffix):
			secrets = append(secrets, secretsOfListener(gateway, listener)...)
		case mayCover(own, host) && listener.Get("tls").Exists():
			return nil
		}
	}
	return secrets
}

func checkHosts(p *check.Pass, by *fluxbuild.Object, hosts []fluxbuild.Value, secrets []fluxbuild.ID) {
	for _, host := range hosts {
		checkHostNames(p, by, host, []string{host.Text()}, secrets)
	}
}

// checkHostNames reports the hosts that none of some Secrets is for, if a Certificate makes each of those.
func checkHostNames(p *check.Pass, by *fluxbuild.Object, at fluxbuild.Value, hosts []string, secrets []fluxbuild.ID) {
	var certificates []*fluxbuild.Object
	for _, id := range secrets {
		store := p.Store(id)
		if store == nil || store.Maker == nil || store.Maker.Type != model.CertificateType {
			return
		}
		certificates = append(certificates, store.Maker)
	}
	for _, host := range hosts {
		covers := func(certificate *fluxbuild.Object) bool {
			return slices.ContainsFunc(namesIn(certificate), func(name string) bool { return mayCover(name, host) })
		}
		standsIn := func(other *fluxbuild.Object) bool { return covers(other) && mayAlsoServe(p, by, other) }
		isPlain := host != "" && !strings.ContainsAny(host, "*{$")
		if !isPlain || len(certificates) == 0 || slices.ContainsFunc(certificates, covers) ||
			slices.ContainsFunc(p.OfType(model.CertificateType), standsIn) {
			continue
		}
		first := certificates[0]
		p.ReportOnce([2]any{first.ID, host}, check.Warning, at,
			"Add the host to the Certificate's dnsNames, or correct it. A wildcard covers exactly one label.",
			"%s serves %s with %s, which is only for %s", by.ID, host, first.ID, strings.Join(namesIn(first), ", "))
	}
}

// namesIn lists what a Certificate is for. An issuer may add the common name to the others.
func namesIn(certificate *fluxbuild.Object) []string {
	names := textsOf(slices.Concat(certificate.Select("spec.dnsNames.*"), certificate.Select("spec.commonName")))
	if list := certificate.Get("spec", "dnsNames"); list.Type() == fluxbuild.String {
		names = append(names, list.Text())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// mayAlsoServe reports whether the controller of a route may choose a Certificate that the route does not name.
func mayAlsoServe(p *check.Pass, route, certificate *fluxbuild.Object) bool {
	isIngress := route.Type == model.IngressType
	// Traefik keeps all certificates in one store, and chooses among them by the host.
	isTraefiks := strings.HasPrefix(route.Group, "traefik.")
	if isTraefiks || isIngress && mayBeServedBy(p, route, model.TraefikRole, "traefik") {
		return true
	}
	secret := certificate.Get("spec", "secretName").Text()
	return isIngress && slices.ContainsFunc(p.IngressControllers(route.Target, ""), func(pods *model.PodSet) bool {
		return len(pods.By.Spec().Strings(secret)) > 0 || pods.By.Get("spec", "valuesFrom").Exists()
	})
}

// mayCover reports whether a name in a certificate is for a host, or may be once what is unknown in them is known.
func mayCover(name, host string) bool {
	own, asked := strings.Split(name, "."), strings.Split(host, ".")
	for len(own) > 0 && len(asked) > 0 && own[len(own)-1] == asked[len(asked)-1] {
		own, asked = own[:len(own)-1], asked[:len(asked)-1]
	}
	name, host = strings.ToLower(strings.Join(own, ".")), strings.ToLower(strings.Join(asked, "."))
	if !model.LiteralIn(name + host) {
		return true
	}
	_, parent, _ := strings.Cut(host, ".")
	return name == host || host != "" && strings.TrimSuffix("*."+parent, ".") == name
}
