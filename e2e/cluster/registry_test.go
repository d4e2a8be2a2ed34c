//go:build full

package cluster

import (
	"context"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/croft/croft/e2e/realapps"
	"github.com/croft/croft/internal/programs"
)

// publishEcho puts the echo app in the lab's registry.
func (p *platform) publishEcho(ctx context.Context, reference string) error {
	layer := realapps.PackOnce(func(l *realapps.Layer) { l.Install(p.Program("echo")) })
	image, err := realapps.NewImage(layer, v1.Config{Entrypoint: []string{"croft-echo"}, User: "65534"})
	if err != nil {
		return err
	}
	return p.Publish(ctx, reference, image)
}

// publishHousehold fills the lab's registry for testdata/household.yaml.
func (p *platform) publishHousehold(ctx context.Context) (realapps.Programs, error) {
	apps, err := realapps.Obtain(ctx, programs.Cache{Dir: p.cache}, nil)
	if err != nil {
		return apps, err
	}
	var group errgroup.Group
	group.Go(func() error { return p.publishEcho(ctx, "private/echo:1.0") })
	for reference, pack := range map[string]func() (v1.Image, error){
		"dnsmasq:2.90": apps.Dnsmasq, "gitea:1.25.5": apps.Gitea, "mariadb:10.11": apps.MariaDB,
		"mosquitto:2.0.20": apps.Mosquitto,
	} {
		group.Go(func() error {
			image, err := pack()
			if err != nil {
				return err
			}
			return p.Publish(ctx, reference, image)
		})
	}
	return apps, group.Wait()
}
