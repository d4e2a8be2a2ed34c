//go:build full

package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/lab"
)

// The platform moves from Dex to the stand-in for Pocket ID. This file's name sorts last, which saves the move back.
func TestFullPocketIDHasNoRouteUntilItHasUsers(t *testing.T) {
	p, ctx := shared(t), t.Context()
	config := strings.Replace(croftYAML, "auth:\n  provider: dex\n", "", 1)
	p.altered = true
	stranger := p.outside()
	answers := func(path string, status int) func(context.Context) error {
		return func(ctx context.Context) error {
			r, err := stranger.get(ctx, edge("auth")+path)
			if err == nil && r.status != status {
				err = r.unexpected()
			}
			return err
		}
	}
	// Asked from inside its pod, this succeeds while it has no user.
	unclaimed := func(ctx context.Context) error {
		const setup = "http://127.0.0.1:1411/api/signup/setup"
		_, err := p.Exec(ctx, "pocket-id", "deployment/pocket-id", "wget", "-q", "-O-", setup)
		return err
	}

	// This also has Flux start again at once.
	setTimeout := func(timeout string) {
		_, err := p.Kubectl(ctx, "patch", "--namespace=flux-system", "kustomization/pocket-id",
			"--type=merge", `--patch={"spec": {"timeout": "`+timeout+`"}}`)
		must(t, err)
	}

	must(t, p.push(ctx, config))
	must(t, p.fetchNow(ctx))
	must(t, lab.Await(ctx, rollout, func(ctx context.Context) error {
		const heldBack = "its route is held back until its users exist; run croft bootstrap"
		return p.try(ctx, "status").shows(1, heldBack, "waiting for pocket-id")
	}))
	// Once Flux has given its verdict, the route is not merely late.
	setTimeout("30s")
	must(t, lab.Await(ctx, 2*patience, func(ctx context.Context) error {
		verdict, err := p.Kubectl(ctx, "get", "--namespace=flux-system", "kustomization/pocket-id",
			"--output=jsonpath={.status.conditions[*].message}")
		if !strings.Contains(verdict, "ConfigMap/pocket-id/provisioned") {
			return errors.Join(err, errors.New(verdict))
		}
		return nil
	}))
	setTimeout("5m")
	must(t, unclaimed(ctx))
	routes, err := p.Kubectl(ctx, "get", "--namespace=pocket-id", "ingresses,ingressroutes", "--output=name")
	must(t, errors.Join(err, differs("", routes), answers("/healthz", http.StatusNotFound)(ctx)))
	must(t, p.try(ctx, "users", "link", "admin").shows(2, "does not have admin yet"))

	must(t, p.try(ctx, "bootstrap").shows(0,
		"created the user admin", "created the client own-login", "with a passkey", "croft users link admin"))
	if unclaimed(ctx) == nil {
		t.Error("it still has no user")
	}
	eventually(t, "the route", answers("/healthz", http.StatusNoContent))

	t.Run("a link signs its user in", func(t *testing.T) {
		o := p.try(ctx, "users", "link", "guest", "--ttl=2h")
		must(t, o.shows(0, edge("auth")+"/lc/"))
		token := regexp.MustCompile(`/lc/(\w+)`).FindStringSubmatch(o.output)[1]
		exchange := edge("auth") + "/api/one-time-access-token/" + token
		r, err := stranger.send(ctx, http.MethodPost, exchange, "", http.Header{})
		must(t, err)
		var user struct{ Email string }
		must(t, errors.Join(json.Unmarshal([]byte(r.body), &user), differs("guest@example.com", user.Email)))
	})

	t.Run("status reports a user who is out of step", func(t *testing.T) {
		must(t, p.try(ctx, "status").shows(0))
		must(t, p.write(strings.ReplaceAll(config, "guest", "visitor")))
		must(t, p.try(ctx, "status").shows(1,
			"the user guest is no longer in croft.yaml", "the user visitor is missing"))
		must(t, p.write(config))
	})

	t.Run("losing the database lets no stranger in", func(t *testing.T) {
		_, err := p.Kubectl(ctx, "delete", "--namespace=pocket-id", "pods", "--all")
		must(t, err)
		eventually(t, "an empty Pocket ID", unclaimed)
		eventually(t, "its route", answers("/healthz", http.StatusNoContent))
		spellings := []string{"/api/signup/setup", "/api/signup/%73etup", "/api/signup%2Fsetup", "/api//signup/./setup"}
		for _, path := range spellings {
			must(t, answers(path, http.StatusNotFound)(ctx))
		}
		must(t, p.try(ctx, "status").shows(1, "the user admin is missing"))
		must(t, p.try(ctx, "bootstrap").shows(0, "created the user admin"))
	})
}
