package programs

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

var glanceConfig = &check.Rule{
	Name: "glance-config",
	Summary: "Glance's configuration names a file or a folder that is not mounted, " +
		"or includes a file that does not fit.",
	Doc: `Glance replaces the whole line of an $include, with its dash, by the text of the file. So a file that is
included in a list must start with a dash of its own, and quotes or a comment after the name are part of the name.

It is an error if the main file or an included one is not in what is mounted, if a file includes itself, if an included
file lacks its list marker, or if assets-path is not mounted. The rule reads pods and the app-template chart. A volume
whose files cannot be known, such as a claim, may hold anything.` + check.DoubtDoc,
	Run: func(p *check.Pass) {
		for _, c := range p.Processes() {
			if c.Runs(glanceImage) {
				checkGlance(p, glanceOf(p, c))
			}
		}
	},
}

// OpenStack has an image named glance too.
const glanceImage = "glanceapp/glance"

// A glance is the configuration that one container reads.
type glance struct {
	*model.Process
	view model.FileView
	main string
	// read lists the main file and all that it includes, each once.
	read     []model.MountedFile
	includes []glanceInclude
}

// A glanceInclude is a line that stands for a file.
type glanceInclude struct {
	at   fluxbuild.Value
	path string
	// list is the key whose items the file must hold, if there is one.
	list     string
	circular bool
}

var (
	glanceIncludeLine = regexp.MustCompile(`^([ \t]*)(-[ \t]*)?[$!]include:[ \t]*(\S.*)`)
	glanceListLine    = regexp.MustCompile(`^[ \t-]*` +
		`(pages|columns|widgets|head-widgets|sites|links|groups|feeds|markets|repositories|channels):\s*(#.*)?$`)
	glanceAssetsLine = regexp.MustCompile(`(?m)^[ \t]*(assets-path):[ \t]*["']?([^\s"'#]+)["']?[ \t]*(#.*)?\r?$`)
)

func glanceOf(p *check.Pass, c *model.Process) *glance {
	g := &glance{Process: c, view: p.FilesOf(c), main: "/app/config/glance.yml"}
	if len(c.Command) > 0 && !c.Wrapped() {
		g.main = g.resolve("glance.yml")
	}
	arguments := c.Arguments()
	for i, argument := range arguments {
		switch name, value, joined := strings.Cut(argument.Text(), "="); {
		case name != "--config" && name != "-config":
		case joined:
			g.main = g.resolve(value)
		case i+1 < len(arguments):
			g.main = g.resolve(arguments[i+1].Text())
		}
	}
	g.follow(g.main, "", map[string]bool{})
	return g
}

func (g *glance) resolve(name string) string { return resolveFrom(cmp.Or(g.WorkingDir, "/app"), name) }

func resolveFrom(folder, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(folder, name)
}

// follow reads a file that is included in some list. open tells for each file met whether it is still being read.
func (g *glance) follow(name, list string, open map[string]bool) {
	file, mounted := g.view.Files[name]
	if _, met := open[name]; met || !mounted {
		return
	}
	open[name], g.read = true, append(g.read, file)
	lines, offset := strings.Split(file.Text.Text(), "\n"), 0
	for i, line := range lines {
		if match := glanceIncludeLine.FindStringSubmatch(line); match != nil {
			include := glanceInclude{
				at:   file.Text.At(offset + strings.Index(line, match[3])),
				path: resolveFrom(path.Dir(name), strings.TrimSpace(match[3])),
				list: enclosingList(lines[:i], len(match[1]), match[2] != "", list),
			}
			include.circular = open[include.path]
			g.includes = append(g.includes, include)
			g.follow(include.path, include.list, open)
		}
		offset += len(line) + 1
	}
	open[name] = false
}

// enclosingList returns the key of the list in which a line stands after some others, if Glance takes a list there.
func enclosingList(before []string, indent int, dashed bool, outer string) string {
	for _, line := range slices.Backward(before) {
		text := strings.TrimLeft(line, " \t")
		depth := len(line) - len(text)
		isSibling := depth == indent && text != "" && (!dashed || text[0] == '-' || glanceIncludeLine.MatchString(text))
		if isFiller(text) || depth > indent || isSibling {
			continue
		}
		if match := glanceListLine.FindStringSubmatch(line); match != nil {
			// In "- widgets:", a line that starts under the key is the key's sibling, unless it has a dash.
			if dashed || indent > strings.Index(line, match[1]) {
				return match[1]
			}
		}
		return ""
	}
	return outer
}

func isFiller(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line == "---" || line[0] == '#'
}

func checkGlance(p *check.Pass, g *glance) {
	if len(g.read) == 0 {
		if root := g.view.MountOf(g.main); root != "" && g.lacks(g.main) {
			p.ReportUnless(g.doubt(p), nil, g.mountedAt(root), "Correct the key, or Glance's --config.",
				"Glance reads %s, which is not in this volume%s", g.main, g.hint(g.main))
		} else {
			p.Skip(g.By.String(), "Glance's configuration is not in git, so it was not checked")
		}
	}
	for _, include := range g.includes {
		switch file, mounted := g.view.Files[include.path]; {
		case include.circular:
			p.ReportUnless(g.doubt(p), nil, include.at, "Remove the $include.",
				"%s includes itself", shown(include.at, include.path))
		case mounted && include.list != "":
			g.checkListMarker(p, file, include.list)
		case g.lacks(include.path):
			p.ReportUnless(g.doubt(p), nil, include.at,
				"Add the file to the ConfigMap and the volume, or correct the name. It takes no quotes and no comment.",
				"Glance includes %s, which is not mounted%s", shown(include.at, include.path), g.hint(include.path))
		}
	}
	for _, file := range g.read {
		for _, match := range glanceAssetsLine.FindAllStringSubmatchIndex(file.Text.Text(), -1) {
			if folder := g.resolve(file.Text.Text()[match[4]:match[5]]); g.lacks(folder) {
				p.ReportUnless(g.doubt(p), nil, file.Text.At(match[2]),
					"Mount a volume there, or remove assets-path.",
					"nothing is mounted at %s, and Glance does not start without its assets-path",
					shown(file.Text, folder))
			}
		}
	}
}

// doubt says why Glance may not run, or may read other files than those in git.
func (g *glance) doubt(p *check.Pass) fluxbuild.Doubt {
	doubt := model.Dormant(g.By)
	for _, m := range g.Mounts {
		for _, source := range m.Sources {
			doubt = cmp.Or(doubt, p.UnseenEditor(g.Beside(source.Kind, source.Name)))
		}
	}
	return doubt
}

// shown returns a part of a value for a message, unless the value is in a Secret.
func shown(of fluxbuild.Value, part string) string {
	if of.InSecret() {
		return "<hidden>"
	}
	return part
}

var glanceEntryLine = regexp.MustCompile(`^\w[\w-]*:(\s|$)`)

func (g *glance) checkListMarker(p *check.Pass, file model.MountedFile, list string) {
	offset := 0
	for line := range strings.Lines(file.Text.Text()) {
		if glanceEntryLine.MatchString(line) {
			p.ReportUnless(g.doubt(p), nil, file.Text.At(offset),
				`Start the file with "- ", and indent the rest by two spaces.`,
				"%s is included in the list %s, but holds a map; Glance drops the dash before $include",
				path.Base(file.Path), list)
		}
		if !isFiller(line) {
			return
		}
		offset += len(line)
	}
}

var alpineFolders = strings.Fields("bin dev etc home lib media mnt opt proc root run sbin srv sys tmp usr var")

// lacks reports whether neither a volume nor the image, which is Alpine with /app/glance, can have a path.
func (g *glance) lacks(name string) bool {
	top, _, _ := strings.Cut(name[1:], "/")
	inImage := name == "/" || name == "/app" || slices.Contains(alpineFolders, top)
	return g.view.Lacks(name) && (!inImage || g.view.MountOf(name) != "")
}

func (g *glance) hint(missing string) string {
	var names []string
	for name := range g.view.Files {
		names = append(names, path.Base(name))
		if path.Base(name) == path.Base(missing) {
			return "; there is " + name
		}
	}
	if near, ok := suggest.Closest(path.Base(missing), names); ok {
		return "; there is " + near
	}
	return ""
}

func (g *glance) mountedAt(root string) fluxbuild.Value {
	for _, m := range g.Mounts {
		if path.Join("/", m.Path) == root && len(m.Sources) > 0 && m.Sources[0].At.Exists() {
			return m.Sources[0].At
		}
	}
	return g.By.Get("metadata", "name")
}
