package spec

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/suggest"
)

// A validator applies the rules that span several keys, and fills in the defaults that depend on other keys. A rule
// keeps quiet when one of the values that it reads is in doubt.
type validator struct {
	*ledger
	spec *Spec
	dir  string
	// groups holds the two groups that always exist, and those that the users have.
	groups []string
}

func (v *validator) platform() {
	s := v.spec
	v.nodes()
	v.ingressAddresses()
	v.users()
	v.groupsExist(Path{"auth", "groups"}, s.Auth.Groups)
	v.secrets()
	v.certificates()
	v.patches()
	v.alertEmail()
	v.scrapeJobs()
	v.endpoints()
	v.remotes()
	v.backup()
	v.exists(Path{"postgres", "node"}, "node", s.Postgres.Node)
	s.Postgres.Node = cmp.Or(s.Postgres.Node, s.Server())
	for _, name := range v.namesIn("components") {
		v.exists(Path{"components", name, "node"}, "node", s.Components[name].Node)
		v.groupsExist(Path{"components", name, "groups"}, s.Components[name].Groups)
	}
	for _, name := range v.namesIn("apps") {
		s.Apps[name] = v.app(name, s.Apps[name])
	}
	v.folders()
}

// namesIn returns the names in a map, in the file's order.
func (v *validator) namesIn(at ...string) []string { return v.names[Path(at).id()] }

// exists checks that a name, if there is one, is that of a node, a remote or a folder.
func (v *validator) exists(at Path, noun, name string) {
	section := noun + "s"
	names := v.namesIn(section)
	if name == "" || v.given(Path{section, name}) {
		return
	}
	// The entry may be there under a name that has been refused, with this one as the suggestion.
	if !slices.ContainsFunc(names, func(other string) bool { return repairLabel(other) == name }) {
		v.fail(at, "no %s named %q%s", noun, name, suggest.Hint(name, names))
	}
}

// firstUse maps each value that must be unique to whoever had it first.
type firstUse map[string]string

// claim returns the earlier owner of a value, if it is set and has one.
func (f firstUse) claim(value, owner string) (earlier string, taken bool) {
	earlier, taken = f[value]
	if !taken && value != "" {
		f[value] = owner
	}
	return earlier, taken
}

func (v *validator) users() {
	v.spec.UserOrder = v.namesIn("users")
	v.groups = DefaultGroups()
	emails := firstUse{}
	var administered bool
	for _, name := range v.spec.UserOrder {
		at, user := Path{"users", name}, v.spec.Users[name]
		if other, taken := emails.claim(strings.ToLower(user.Email), name); taken {
			v.fail(at.with("email"), "%s has the same address", other)
		}
		for _, group := range user.Groups {
			if group != "" && !slices.Contains(v.groups, group) {
				v.groups = append(v.groups, group)
			}
		}
		administered = administered || user.In(Administrators) || v.doubtful(at.with("groups"))
	}
	if len(v.spec.Users) > 0 && !administered {
		v.report(v.locate(Path{"users"}), Path{"users"},
			`nobody is an administrator; give someone "groups: [%s]"`, Administrators)
	}
}

func (v *validator) secrets() {
	if v.doubtful(Path{"secrets", "store"}) {
		return
	}
	infisical := v.spec.Secrets.Store == Infisical
	for _, key := range []string{"address", "project", "environment"} {
		switch at := (Path{"secrets", key}); {
		case infisical && !v.written(at):
			v.fail(at, "is missing, and Infisical needs it")
		case !infisical && v.written(at):
			v.fail(at, `is only for "store: infisical"`)
		}
	}
	// Infisical's own guides end the address in /api, which its operator would double.
	v.spec.Secrets.Address = strings.TrimSuffix(strings.TrimSuffix(v.spec.Secrets.Address, "/"), "/api")
}

func (v *validator) patches() {
	for _, name := range v.namesIn("patches") {
		for i := range v.spec.Patches[name] {
			at := Path{"patches", name}.item(i)
			if !v.atMostOne(at, "patch", "resource") {
				v.fail(at.with("patch"), "is missing; give a patch, or a resource to add")
			}
			v.atMostOne(at, "resource", "target")
		}
	}
}

func (v *validator) scrapeJobs() {
	names := firstUse{}
	for i, job := range v.spec.Monitoring.Scrape {
		if _, taken := names.claim(job.Name, job.Name); taken {
			v.fail(Path{"monitoring", "scrape"}.item(i).with("name"), "another job is named %q", job.Name)
		}
	}
}

// gatusKey spells a name as Gatus does when it tells endpoints apart.
var gatusKey = strings.NewReplacer("_", "-", ".", "-", " ", "-")

func (v *validator) endpoints() {
	names := firstUse{}
	for i := range v.spec.Status.Endpoints {
		at, endpoint := Path{"status", "endpoints"}.item(i), &v.spec.Status.Endpoints[i]
		if other, taken := names.claim(gatusKey.Replace(strings.ToLower(endpoint.Name)), endpoint.Name); taken {
			v.fail(at.with("name"), "the status page cannot tell this from the endpoint named %q", other)
		}
		endpoint.Interval = cmp.Or(endpoint.Interval, v.spec.Status.Interval)
		if len(endpoint.Conditions) == 0 {
			endpoint.Conditions = []string{defaultCondition(endpoint.URL)}
		}
		// Gatus refuses to start otherwise.
		checksDomain := strings.Contains(strings.Join(endpoint.Conditions, ""), domainExpiration)
		if checksDomain && endpoint.Interval < 5*time.Minute {
			v.fail(at.with("interval"), "must be at least 5m for a condition on %s", domainExpiration)
		}
	}
}

func defaultCondition(url plan.Text) string {
	if example, _ := sample(url); strings.HasPrefix(example, "http") {
		return "[STATUS] == 200"
	}
	return "[CONNECTED] == true"
}
