package compose

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/imagename"
)

// The lengths that croft.yaml allows. maxMemberName is for APP-SERVICE.
const (
	maxAppName    = 40
	maxMemberName = 52
	maxVolumeName = 30
)

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// label makes a name of lower-case letters, digits and inner hyphens.
func label(name string, limit int) string {
	name = strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(name), "-"), "-")
	return strings.TrimRight(name[:min(len(name), limit)], "-")
}

// unique returns the first of some names that is free, or else the last of them with a number.
func unique(isTaken func(string) bool, separator string, names ...string) string {
	for _, name := range names {
		if name != "" && !isTaken(name) {
			return name
		}
	}
	for i := 2; ; i++ {
		if name := fmt.Sprint(names[len(names)-1], separator, i); !isTaken(name) {
			return name
		}
	}
}

// roleWords say what a container is for, and not which app it belongs to.
const roleWords = "app application web webserver www server frontend backend front ui api main core service nginx " +
	"caddy proxy httpd apache php node python alpine busybox debian ubuntu docker compose library"

// withoutRole takes such words off both ends of a name.
func withoutRole(name string) string {
	words := strings.Split(label(name, maxAppName), "-")
	for len(words) > 0 && hasWord(roleWords, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if len(words) > 1 && hasWord("app web docker", words[0]) {
		words = words[1:]
	}
	return strings.Join(words, "-")
}

func (im *importer) nameApp() error {
	if im.Name != "" {
		if meant := label(im.Name, maxAppName); meant != im.Name {
			return fmt.Errorf("--name takes up to %d lower-case letters, digits and inner hyphens, as in %s",
				maxAppName, cmp.Or(meant, "notes"))
		}
		if im.Reserved != nil && im.Reserved(im.Name) {
			return fmt.Errorf("--name: the platform has its own use for the name %s; choose another", im.Name)
		}
		im.name = im.Name
		return nil
	}
	im.name = im.likeliestName()
	if im.Reserved != nil && im.Reserved(im.name) {
		im.inform(im.web.at, "the platform has its own use for the name %s, so the app is my-%[1]s", im.name)
		im.name = label("my-"+im.name, maxAppName)
	}
	return nil
}

func (im *importer) likeliestName() string {
	main := im.web
	if others := im.others(main); main.program.isProxy() && len(others) > 0 {
		main = slices.MaxFunc(others, func(a, b *container) int { return im.webScore(a) - im.webScore(b) })
	}
	image, folder := imagename.Split(main.image), label(filepath.Base(im.files.dir), maxAppName)
	// In code-server the role is a part of the name, which shows when the folder has it too.
	if (folder == image.Base() || folder == main.name) && withoutRole(folder) != "" && im.title == "" {
		return folder
	}
	for _, candidate := range []string{
		im.title, im.web.name, main.name, image.Base(), path.Base(path.Dir(image.Path())), folder,
	} {
		if name := withoutRole(candidate); name != "" {
			return name
		}
	}
	return cmp.Or(label(image.Base(), maxAppName), "app")
}

// renameServices gives each container a name that croft takes, and rewrites the hosts that refer to it. A name that
// will do is kept, since an image may have it as a default.
func (im *importer) renameServices() {
	taken := map[string]bool{im.name: true, "app-" + im.name: true, "localhost": true}
	limit := maxMemberName - len(im.name) - 1
	im.web.newName = im.name
	services := im.others(im.web)
	for _, c := range services {
		if !taken[c.name] && c.name == serviceName(c.name, limit) {
			c.newName, taken[c.name] = c.name, true
		}
	}
	for _, c := range services {
		if c.newName == "" {
			c.newName = unique(func(name string) bool { return taken[name] }, "-",
				serviceName(c.name, limit), serviceName(c.name+"-server", limit), serviceName(c.name, limit-4))
			taken[c.newName] = true
		}
	}
	for _, c := range services {
		switch {
		case c.newName == c.name:
		case c.port != 0 && !im.isMentioned(c):
			c.flag(c.at, "%s is now %s, and nothing here names it; if an image has the old name as a default, "+
				"give it the new one", shortened(c.name), c.newName)
		default:
			im.inform(c.at, "the service %s is now %s", shortened(c.name), c.newName)
		}
	}
	for _, c := range im.containers {
		hosts := im.hostsFor(c)
		for _, t := range c.texts() {
			c.flagOldNames(hosts, t)
			var edits []edit
			for _, m := range hosts.mentions(t) {
				edits = append(edits, edit{m.span, m.target.newName})
			}
			*t.value = edited(*t.value, edits)
		}
	}
}

func serviceName(name string, limit int) string {
	if name = label(name, limit); name == "" || name[0] <= '9' {
		return label("service-"+name, limit)
	}
	return name
}

// ownWords lists the words by which a variable may name the app.
func (im *importer) ownWords() []string {
	return slices.Concat(wordsOf(im.name), wordsOf(im.web.name), wordsOf(imagename.Split(im.web.image).Base()),
		[]string{strings.Join(wordsOf(im.name), "")})
}
