package traefik

import (
	"embed"
	"io/fs"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/glance"
	"github.com/croft/croft/internal/spec"
)

// Traefik reads a local plugin's source from this folder, under its working directory.
const pluginsFolder = "plugins-local/src/croft/"

//go:embed all:plugin
var pluginSource embed.FS

// step holds the settings of one use of the plugin. Its Config explains them.
type step struct {
	Step       string    `json:"step" yaml:"step"`
	Address    plan.Text `json:"address,omitempty" yaml:"address,omitempty"`
	Groups     string    `json:"groups,omitempty" yaml:"groups,omitempty"`
	HomeGroups string    `json:"homeGroups,omitempty" yaml:"homeGroups,omitempty"`
	People     plan.Text `json:"people,omitempty" yaml:"people,omitempty"`
	Origins    plan.Text `json:"origins,omitempty" yaml:"origins,omitempty"`
	Script     plan.Text `json:"script,omitempty" yaml:"script,omitempty"`
	Proxies    string    `json:"proxies,omitempty" yaml:"proxies,omitempty"`

	UserMark string `json:"userMark,omitempty" yaml:"userMark,omitempty"`
	Shared   string `json:"shared,omitempty" yaml:"shared,omitempty"`
	Views    string `json:"views,omitempty" yaml:"views,omitempty"`
}

type plugin struct {
	Croft step `json:"croft" yaml:"croft"`
}

func (s step) middleware() middleware { return middleware{Plugin: &plugin{s}} }

// addPlugin has an ingress load the plugin, and refuse to start without it.
func (i ingress) addPlugin(w *plan.Workload) error {
	w.Dir = plan.Ref("files", "./")
	w.Args = append(w.Args,
		"--experimental.localPlugins.croft.moduleName=croft/plugin",
		"--experimental.abortOnPluginFailure=true")
	w.Env = map[string]plan.Text{
		"CROFT_NAME":         plan.Literal(i.spec.Name),
		"CROFT_PROVIDER_URL": routeURL(i.graph.Performer(plan.IdentityProvider)),
	}
	if i.exposure == plan.Internal {
		w.Env["CROFT_LOGIN_URL"] = routeURL(i.graph.Performer(plan.LoginGate))
		if i.graph.Has(glance.Name) {
			w.Env["CROFT_HOME_URL"] = routeURL(i.graph.Component(glance.Name)) + "/"
		}
	}
	return fs.WalkDir(pluginSource, "plugin", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := pluginSource.ReadFile(name)
		w.Files = append(w.Files, plan.File{Name: pluginsFolder + name, Content: plan.Literal(string(content))})
		return err
	})
}

func routeURL(c *plan.Component) plan.Text { return plan.As(c.Name, "((url))") }

// platformLogin returns the login of everyone who signs in, which takes preflights from every route's pages.
func (i ingress) platformLogin() namedMiddleware {
	routed := slices.Concat(served(i.graph, plan.Internal), served(i.graph, plan.Edge))
	return i.login(func(spec.User) bool { return true }, routed)
}

// dashboardLogin returns a login that knows only those who may open the dashboard of an ingress. A cluster restarts
// the ingress when its file changes, which another person or app must not cause.
func (i ingress) dashboardLogin(ingresses []*plan.Component) namedMiddleware {
	mayOpenOne := func(user spec.User) bool {
		return slices.ContainsFunc(ingresses, func(c *plan.Component) bool { return i.spec.MayOpen(user, c.Route) })
	}
	return i.login(mayOpenOne, nil)
}

func (i ingress) login(knows func(spec.User) bool, origins []*plan.Component) namedMiddleware {
	gate := i.graph.Performer(plan.LoginGate)
	login := step{Step: "login", Address: gate.Address(gate.Route.Port)}
	login.Groups = strings.Join(spec.DefaultGroups(), ",")
	login.HomeGroups = strings.Join(i.spec.Components[glance.Name].Groups, ",")
	var people, lines strings.Builder
	for _, name := range i.spec.UserOrder {
		if user := i.spec.Users[name]; user.In(i.spec.SignInGroups()...) && knows(user) {
			people.WriteString(name + " " + strings.ToLower(user.Email) + " " + strings.Join(user.Groups, ",") + "\n")
		}
	}
	for _, c := range origins {
		for _, url := range c.Route.URLs() {
			lines.WriteString(string(url) + "\n")
		}
	}
	login.People, login.Origins = plan.Literal(people.String()), plan.Text(lines.String())
	return namedMiddleware{gate.Namespace, "sso", login.middleware()}
}
