package pocketid

import (
	"strings"
	"testing"

	"github.com/croft/croft/internal/spec"
)

func ownCheck(s *spec.Spec, report func(spec.Path, string)) {
	if check := Define(s).CheckCluster; check != nil {
		check(func(at []string, message string) { report(at, message) })
	}
}

func TestWhatPocketIDWouldRefuseIsFoundInTheFile(t *testing.T) {
	const head = "version: 1\ndomain: example.com\nnodes: {core: {mesh: 100.64.0.11}}\nusers:\n" +
		"  admin: {email: a@example.com, groups: [administrators]}\n"
	for want, tail := range map[string]string{
		"at most 50 characters":            "  " + strings.Repeat("k", 51) + ": {email: k@example.com}\n",
		"users.kim.email: Pocket ID takes": "  kim: {email: kim@localhost}\n",
		`of one character; lengthen "x"`:   "  kim: {email: k@example.com, groups: [x]}\n",
		"apps.a: Pocket ID takes no client ": "apps: {a: {image: 'example.org/a:1.0', port: 80, " +
			"login: oidc, oidc: {callback: /back}}}\n",
		`apps.wiki.oidc.callback: Pocket ID would refuse "/a+b"`: "apps: {wiki: {image: 'example.org/a:1.0', " +
			"port: 80, login: oidc, oidc: {callback: [/back, /a+b]}}}\n",
	} {
		_, err := spec.Parse([]byte(head+tail), t.TempDir(), ownCheck)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if _, err := spec.Parse([]byte(head+tail+"auth: {provider: dex}\n"), t.TempDir(), ownCheck); err != nil {
			t.Errorf("with Dex: %v", err)
		}
	}
	if _, err := spec.Parse(spec.Starter(), t.TempDir(), ownCheck); err != nil {
		t.Error(err)
	}
}
