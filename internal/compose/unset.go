package compose

import (
	"cmp"
	"slices"

	"github.com/croft/croft/internal/prose"
)

// joinDefaults makes one password of a variable that has a default in some places and none in others. Compose's user
// would have set it.
func (im *importer) joinDefaults() {
	defaults, unset := map[string]string{}, map[string]string{}
	for i, m := range slices.Backward(im.marks.all) {
		if m.kind == passwordDefault && m.value != "" {
			defaults[m.name] = string(firstMark + rune(i))
		} else if m.kind == unsetVariable {
			unset[m.name] = string(firstMark + rune(i))
		}
	}
	for _, c := range im.containers {
		for _, t := range c.texts() {
			*t.value = im.marks.replace(*t.value, func(m *mark, own string) string {
				if m.kind != passwordDefault && m.kind != unsetVariable {
					return own
				}
				return cmp.Or(defaults[m.name], unset[m.name])
			})
		}
	}
}

// settleUnsetVariables deals with those that have no value and are no passwords. Compose makes them blank. Where that
// is a variable's whole value, the variable is left out instead, so that the image's default holds.
func (im *importer) settleUnsetVariables() {
	for _, c := range im.containers {
		var inherited []*variable
		c.env = slices.DeleteFunc(c.env, func(v *variable) bool {
			m := im.marks.only(v.value)
			switch {
			case m == nil || m.reference != "":
				return false
			case v.isInherited:
				inherited = append(inherited, v)
			case v.key == "TZ":
				im.inform(v.at, "TZ has no value; timezone in croft.yaml sets every app's")
			default:
				v.isOff = true
				im.warn(v.at, "%s has no value, so %s is commented out", v.value, v.key)
				return false
			}
			return true
		})
		if len(inherited) > 0 {
			im.inform(inherited[0].at, "left unset, as in Compose: %s", namesOf(inherited))
		}
		for _, t := range c.texts() {
			for _, m := range im.marks.in(*t.value) {
				if m.reference == "" && (t.variable == nil || !t.variable.isOff) {
					c.flag(t.at, "${%s} has no value, so it is blank in %s", m.name, t.describe())
				}
			}
		}
	}
}

func (t text) describe() string {
	switch {
	case t.variable != nil:
		return t.key()
	case t.file != nil:
		return t.file.path
	}
	return "the command"
}

func namesOf(variables []*variable) string {
	const most = 6
	var names []string
	for _, v := range variables[:min(len(variables), most)] {
		names = append(names, v.key)
	}
	if len(variables) > most {
		names = append(names, prose.Count(len(variables)-most, "other"))
	}
	return prose.List(names)
}
