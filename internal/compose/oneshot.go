package compose

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// oneShotWords name work that comes to an end.
const oneShotWords = "INIT MIGRATE MIGRATION MIGRATIONS MIGRATOR SETUP SEED BOOTSTRAP INSTALL PREPARE CREATEBUCKETS " +
	"COLLECTSTATIC"

func namesOneShot(text string) bool {
	words := wordsOf(text)
	return hasWord(oneShotWords, words...) && !hasWord(workerWords, words...)
}

func (c *container) restartPolicy() string {
	return cmp.Or(c.last("deploy", "restart_policy", "condition").value(), c.config.Restart)
}

func (c *container) neverRestarts() bool { return hasWord("no none false", c.restartPolicy()) }

// mayEnd reports whether Compose would let a service end, and it has no port.
func (c *container) mayEnd() bool {
	policy := c.restartPolicy()
	return len(c.ports) == 0 && (policy == "" || c.neverRestarts() || strings.HasPrefix(policy, "on-failure"))
}

// runsOnce reports whether a service is meant to end. That takes more than one sign, since an init that goes on
// running keeps the app from starting.
func (im *importer) runsOnce(c *container) bool {
	for _, other := range im.containers {
		if other.config.DependsOn[c.name].Condition == "service_completed_successfully" {
			return true
		}
	}
	line := c.commandLine()
	hasOthersImage := slices.ContainsFunc(im.others(c), c.hasImageOf)
	switch {
	case !c.mayEnd() || im.isMentioned(c):
		return false
	case namesOneShot(c.name):
		return hasOthersImage || line != "" || c.restartPolicy() != ""
	}
	// A script may migrate and then serve, and so may a server with a flag for that.
	words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return word[0] == '-' })
	isOneTask := namesOneShot(strings.Join(words, " ")) && !strings.ContainsAny(line, "&;|\n")
	return c.neverRestarts() && hasOthersImage && isOneTask && !hasWord(workerWords, wordsOf(c.name)...)
}

func (c *container) hasImageOf(other *container) bool {
	if c.image == "" {
		return other.image == "" && other.last("build").String() == c.last("build").String()
	}
	return fullName(other.image) == fullName(c.image)
}

// flagPossibleOneShots is for the services that show only one sign of being meant to end.
func (im *importer) flagPossibleOneShots() {
	for _, c := range im.others(im.web) {
		isService := c.port != 0 || c.schedule != ""
		if c.mayEnd() && !isService && (c.neverRestarts() || namesOneShot(c.name)) {
			c.flag(c.placeOf("restart"), "%s is started again whenever it ends; if it is meant to run once, "+
				"make it an init or a job", shortened(c.name))
		}
	}
}

// foldOneShots turns each service that is meant to end into an init command of one with the same image. As a service it
// would be restarted for ever.
func (im *importer) foldOneShots() {
	done := map[*container]bool{}
	var fold func(c *container)
	fold = func(c *container) {
		if done[c] {
			return
		}
		done[c] = true
		for _, name := range slices.Sorted(maps.Keys(c.config.DependsOn)) {
			if i := slices.IndexFunc(im.containers, func(other *container) bool { return other.name == name }); i >= 0 {
				fold(im.containers[i])
			}
		}
		if c.isOneShot {
			im.foldOneShot(c)
		}
	}
	for _, c := range im.containers {
		fold(c)
	}
}

func (im *importer) foldOneShot(c *container) {
	im.drop(c)
	order := im.inOrder()
	i := slices.IndexFunc(order, func(other *container) bool { return !other.isOneShot && c.hasImageOf(other) })
	if i < 0 || c.commandLine() == "" {
		im.remark(c.at, "the one-shot service %s is not carried: init takes a command for the image of a container "+
			"that keeps running", im.describe(c))
		return
	}
	owner := order[i]
	if owner.program.isBackend() {
		im.remark(c.at, "the one-shot service %s is not carried: as an init, it would wait for the server that it "+
			"holds up; run it once with croft exec", im.describe(c))
		return
	}
	words := slices.Concat(c.command, c.args)
	if c.command == nil && !isProgram(words[0]) {
		owner.flag(c.placeOf("command"), "init replaces the image's entrypoint; if %s is an argument for that, "+
			"put the entrypoint before it", im.quoted(words[0]))
	}
	if c.workdir != "" && c.workdir != owner.workdir {
		words = slices.Concat([]string{"sh", "-c", `cd "$0" && exec "$@"`, c.workdir}, words)
	}
	if settings := im.shareEnv(owner, c); len(settings) > 0 {
		words = slices.Concat([]string{"env"}, settings, words)
	}
	if c.user != owner.user {
		owner.flag(c.placeOf("user"), "%s ran as %s, and as an init it has the user of %s", shortened(c.name),
			cmp.Or(c.user, "the image's user"), owner.newName)
	}
	for _, m := range c.mounts {
		for _, own := range owner.mounts {
			if own.path == m.path && (own.volume != m.volume || own.isReadOnly && !m.isReadOnly) {
				owner.flag(m.at, "as an init, %s sees %s as %s does", shortened(c.name), m.path, owner.newName)
			}
		}
	}
	im.shareMounts(owner, c, false)
	for _, a := range c.access {
		owner.extendAccess(a.key, a.items...)
	}
	owner.init = append(owner.init, words)
	owner.remarks, owner.notes = append(owner.remarks, c.remarks...), append(owner.notes, c.notes...)
	im.inform(c.at, "the service %s is now an init command, which runs before every start of %s",
		shortened(c.name), owner.newName)
}

// isProgram reports whether a command's first word is plainly one, and not an argument for an entrypoint.
func isProgram(word string) bool {
	const programs = "sh bash ash env python python3 node npm npx yarn pnpm bun deno php ruby bundle rails rake java " +
		"dotnet alembic flask django-admin uv poetry prisma mix chown chmod mkdir cp touch echo true"
	return strings.Contains(word, "/") || path.Ext(word) == ".sh" || hasWord(programs, word)
}

// shareEnv returns the settings that a one-shot service has beyond its owner's. A password that the owner lacks is
// given to that instead, to keep it out of an argument list.
func (im *importer) shareEnv(owner, c *container) (settings []string) {
	own := map[string]*variable{}
	for _, v := range owner.env {
		own[v.key] = v
	}
	for _, v := range c.env {
		switch other := own[v.key]; {
		case other != nil && im.marks.written(other.value) == im.marks.written(v.value):
		case other == nil && hasMark(v.value):
			owner.env = append(owner.env, v)
		case !v.isOff:
			settings = append(settings, v.key+"="+v.value)
		}
	}
	return settings
}
