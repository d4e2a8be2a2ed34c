package rendered

import "testing"

func TestEveryReleaseIsRetriedInPlaceWithoutEnd(t *testing.T) {
	type action struct {
		Strategy    struct{ Name string }
		Remediation struct{ Retries int }
	}
	var want action
	want.Strategy.Name, want.Remediation.Retries = "RetryOnFailure", -1

	releases := append(shared(t, fullExample(t)).all("HelmRelease"),
		deploy(t, withChart).get("HelmRelease", "wiki", "wiki"))
	for _, o := range releases {
		got := specOf[struct{ Install, Upgrade action }](t, o)
		equal(t, o.String()+"'s install", got.Install, want)
		equal(t, o.String()+"'s upgrade", got.Upgrade, want)
	}
}

const withChart = bare + `apps:
  wiki: {chart: {repository: 'https://charts.test', name: wiki, version: 1.0.0}, port: 80}
`
