package compose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/suggest"
)

func (im *importer) assignRoles() error {
	for _, c := range im.containers {
		c.isOneShot = im.runsOnce(c)
	}
	behindProxy := im.dropIdleProxy()
	if err := im.chooseWeb(behindProxy); err != nil {
		return err
	}
	im.web.isOneShot = false
	if err := im.nameApp(); err != nil {
		return err
	}
	im.chooseWebPort()
	im.flagProxies()
	hadRival := slices.ContainsFunc(im.others(im.web), func(c *container) bool {
		return !c.program.isBackend() && !c.isOneShot
	})
	if hadRival && im.Web == "" {
		im.inform(im.web.at, "the service %s is the app itself; --web chooses another", shortened(im.web.name))
	}
	if im.web.memory == "" && im.HasCluster {
		im.inform(im.web.at, "the service %s has no limit on memory; in the cluster it gets 512Mi, "+
			"unless you give resources.memory", shortened(im.web.name))
	}
	return nil
}

func (im *importer) chooseWeb(behindProxy *container) error {
	if im.Web == "" {
		im.web = cmp.Or(behindProxy, slices.MaxFunc(im.containers, func(a, b *container) int {
			return im.webScore(a) - im.webScore(b)
		}))
		return nil
	}
	var names []string
	for _, c := range im.containers {
		if c.name == im.Web {
			im.web = c
			return nil
		}
		names = append(names, c.name)
	}
	return im.start.errorf("--web: no service that runs is named %q%s", im.Web, suggest.Hint(im.Web, names))
}

// webScore says how likely a service is the one that people open. Of equals, the first in the file is chosen.
func (im *importer) webScore(c *container) int {
	words := wordsOf(c.name)
	isPublished := slices.ContainsFunc(c.ports, func(p *port) bool { return p.isPublished && p.mayBeHTTP() })
	isNeeded := slices.ContainsFunc(im.containers, func(other *container) bool {
		_, depends := other.config.DependsOn[c.name]
		return depends && other.image != c.image
	})
	score := 0
	for _, sign := range []struct {
		holds  bool
		weight int
	}{
		{c.isOneShot, -400},
		{c.program.isBackend(), -200},
		{c.program.family == dockerProxy, -150},
		{c.program.family == proxy && im.leadsToApp(c), 80},
		{c.program.family == proxy && !im.leadsToApp(c) && c.usesHostNetwork, -50},
		{hasWord(companions, imagename.Split(c.image).Base()), -100},
		{hasWord(workerWords, words...), -60},
		{c.routedPort() != 0 || c.hasAddressVariable(), 40},
		{isPublished, 30},
		{hasWord("WEB FRONTEND UI APP WEBSERVER WEBUI DASHBOARD", words...), 10},
		{c.declaredWebPort() != 0, 8},
		{isNeeded, -4},
		{len(c.config.DependsOn) > 0, 2},
	} {
		if sign.holds {
			score += sign.weight
		}
	}
	return score
}

// workerWords name a service that keeps running in the background.
const workerWords = "WORKER CRON SCHEDULER BEAT SIDEKIQ QUEUE RUNNER BACKUP CELERY JOBS"

// companions have pages of their own, and come beside an app.
const companions = "adminer phpmyadmin pgadmin4 mongo-express redis-commander mailhog mailpit maildev mailcatcher " +
	"watchtower"

// others lists the containers but one.
func (im *importer) others(c *container) []*container {
	return slices.DeleteFunc(slices.Clone(im.containers), func(other *container) bool { return other == c })
}

// describe names a service and what it runs, for a comment that takes its place.
func (im *importer) describe(c *container) string {
	what := strings.TrimSpace(im.quoted(c.config.Image) + " " + im.quoted(c.commandLine()))
	return fmt.Sprintf("%s (%s)", shortened(c.name), cmp.Or(what, "built from source"))
}
