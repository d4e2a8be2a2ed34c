package rendered

import (
	"regexp"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestPocketIDIsTheDefaultAndRunsAloneOnTheIngressNode(t *testing.T) {
	c := starter(t)
	equal(t, "Dex is there", c.stages["dex"] != nil, false)
	equal(t, "Pocket ID is beside Dex", household(t).stages["pocket-id"] != nil, false)
	spec := as[appsv1.Deployment](t, c.get("Deployment", "pocket-id", "pocket-id")).Spec
	equal(t, "replicas", *spec.Replicas, 1)
	equal(t, "strategy", spec.Strategy.Type, appsv1.RecreateDeploymentStrategyType)
	equal(t, "node", spec.Template.Spec.NodeSelector[corev1.LabelHostname], "gate")
	for _, o := range c.all("PersistentVolumeClaim") {
		equal(t, o.String()+" is Pocket ID's", o.Namespace == "pocket-id", false)
	}
	want := map[string]string{
		"APP_URL":              c.run("oauth2-proxy").Env["OAUTH2_PROXY_OIDC_ISSUER_URL"],
		"DB_CONNECTION_STRING": databaseURL("pocket-id", "pocketid") + "&pool_max_conns=15",
		"STATIC_API_KEY":       madeUp("random/pocket-id/API_KEY"),
		"FILE_BACKEND":         "database",
		"ANALYTICS_DISABLED":   "true", "VERSION_CHECK_DISABLED": "true",
		"UI_CONFIG_DISABLED": "true", "ALLOW_OWN_ACCOUNT_EDIT": "false",
	}
	equal(t, "environment", only(c.run("pocket-id").Env, want), want)
}

func TestPocketIDsRouteWaitsForTheMarkerAndNeverServesTheSetup(t *testing.T) {
	c := starter(t)
	for _, o := range c.all("Ingress") {
		equal(t, o.String()+" is Pocket ID's", o.Namespace == "pocket-id", false)
	}
	route := c.get("IngressRoute", "pocket-id", "pocket-id-edge")
	marker := c.get("ConfigMap", "pocket-id", "provisioned")
	equal(t, "the route waits for the marker", c.stages[route.stage].after[marker.stage], true)
	equal(t, "the login waits for the route", c.stages["oauth2-proxy"].after[route.stage], true)
	equal(t, "the marker as rendered", marker.data(t)["done"], "")
	equal(t, "what makes it ready", c.stages[marker.stage].Spec.HealthCheckExprs[0].Current,
		"metadata.name != 'provisioned' || 'done' in data")

	match := specOf[struct{ Routes []struct{ Match string } }](t, route).Routes[0].Match
	rule := regexp.MustCompile("^Host\\(`auth.example.com`\\) && !PathRegexp\\(`(.*)`\\)$").FindStringSubmatch(match)
	if rule == nil {
		t.Fatalf("the rule is %s", match)
	}
	for path, want := range map[string]bool{
		"/api/signup/setup": true, "/api%2Fsignup%2fsetup": true, "/%2Fapi/signup/setup/": true,
		"/api/signup": false, "/authorize": false, "/": false,
	} {
		equal(t, path+" is refused", regexp.MustCompile(rule[1]).MatchString(path), want)
	}
}

func TestAChartThatSignsPeopleInIsGivenThePrivateCA(t *testing.T) {
	c := reconcile(t, render(t, bare+`apps:
  wiki:
    chart: {repository: "https://charts.test", name: wiki, version: 1.0.0}
    port: 80
    login: oidc
    oidc: {callback: /back}
`, nil), sharedKey, "wiki")
	equal(t, "its Secret", ownRoots(t, c.need("wiki", "Secret", "wiki", "wiki-ca").data(t)["ca.crt"]),
		madeUp("ca/certificate"))
}
