//go:build full

package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// checkBrokenAppsShow needs the apps of testdata/broken.yaml. Several of them have no port.
func (p *platform) checkBrokenAppsShow(t *testing.T) {
	v := p.administrator(t)
	eventually(t, "each broken app on the home page", func(ctx context.Context) error {
		r, err := v.get(ctx, internal("home")+"/api/pages/home/content/")
		for app, state := range map[string]string{
			"unpulled": "pod not ready", "rooted": "pod not ready", "unbound": "pod not ready",
			"crasher": "down", "greedy": "down",
		} {
			if !strings.Contains(r.body, ">"+app+"</span>: "+state) {
				err = errors.Join(err, fmt.Errorf("it does not show %s as %q", app, state))
			}
		}
		return err
	})
}
