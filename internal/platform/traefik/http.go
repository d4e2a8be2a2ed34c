package traefik

import (
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// web is the port and the entry point for plain HTTP. It exists only if ingress.http asks for it. No app's route is on
// it, since websecure is the only default entry point.
const web = kube.HTTPEntryPoint

// challengePath is where an ACME server looks for the answer to an HTTP-01 challenge.
const challengePath = "/.well-known/acme-challenge/"

// httpPort returns the port for plain HTTP that goes with an ingress's port for HTTPS, on the same address.
func httpPort(https plan.Port) plan.Port {
	port := plan.Port{Name: web, Number: 80, Network: https.Network, ForClients: true}
	if https.Number != 443 {
		port.Number = 8000
	}
	return port
}

func (i ingress) servesHTTP() bool {
	_, found := i.self.Port(web)
	return found
}

func (i ingress) httpArgs() []plan.Text {
	if !i.servesHTTP() {
		return nil
	}
	return []plan.Text{
		"--entryPoints.web.address=((ports.web.listen))",
		"--entryPoints.web.http.middlewares=" + i.firstMiddlewares(),
		"--entryPoints.web.transport.lifeCycle.graceTimeOut=1s",
	}
}

type redirect struct {
	Regex       string    `json:"regex" yaml:"regex"`
	Replacement plan.Text `json:"replacement" yaml:"replacement"`
	Permanent   bool      `json:"permanent" yaml:"permanent"`
}

// addRedirect sends every request to HTTPS. It answers alike for any host, and so tells nobody which hosts exist.
func (i ingress) addRedirect(config *dynamic) {
	if !i.servesHTTP() {
		return
	}
	// Traefik's own redirection of an entry point would name the port that it binds, which need not be the one in URLs.
	config.HTTP.Middlewares["to-https"] = middleware{Redirect: &redirect{
		Regex:       `^http://(\[[^\]]*\]|[^/:]*)(?::[0-9]*)?`,
		Replacement: "https://${1}" + plan.Ref(string(i.exposure), "port"),
		Permanent:   true,
	}}
	config.HTTP.Routers["to-https"] = router{
		EntryPoints: []string{web}, Rule: "PathPrefix(`/`)", Priority: 1,
		Service: "noop@internal", Middlewares: []string{"to-https"},
	}
}

// passChallengesToEdge serves cert-manager, which fetches a challenge's answer itself before it asks the ACME server
// to. The cluster's DNS leads it to the mesh address, so that it needs no router that hairpins.
func (i ingress) passChallengesToEdge(config *dynamic) {
	edge := i.graph.Performer(plan.EdgeIngress)
	if _, edgeServesHTTP := edge.Port(web); !edgeServesHTTP || !i.servesHTTP() {
		return
	}
	var backend service
	backend.LoadBalancer.Servers[0].URL = "http://" + edge.Address(web)
	config.HTTP.Services["edge-challenges"] = backend
	config.HTTP.Routers["edge-challenges"] = router{
		EntryPoints: []string{web}, Rule: "PathPrefix(`" + challengePath + "`)", Service: "edge-challenges",
	}
}
