package alerts

import (
	"maps"
	"math"
	"slices"

	"go.yaml.in/yaml/v3"
)

// deletions checks the lists of what to delete. Grafana passes over what does not exist, and refuses to delete what is
// in use.
func (o *own) deletions(root *yaml.Node) {
	o.deletedNames(root, "deleteRules", "uid")
	o.deletedNames(root, "deleteTemplates", "name")
	for _, name := range o.deletedNames(root, "deleteMuteTimes", "name") {
		o.afterReading(func() { o.refuseIfUsed(name, "mute timing", name.Value) })
	}
	for _, id := range o.deletedNames(root, "deleteContactPoints", "uid") {
		o.deleted[id.Value] = true
		o.afterReading(func() { o.deleteReceiver(id) })
	}
}

func (o *own) deletedNames(root *yaml.Node, list, key string) (names []*yaml.Node) {
	for _, item := range o.items(root, list) {
		if isNull(item) {
			continue
		}
		if item.Kind != yaml.MappingNode {
			o.fail(item, "an item of %s is a mapping, with %s", list, key)
			continue
		}
		o.organisation(item)
		o.scalars(item, key)
		if name := given(item, key); name != nil {
			names = append(names, name)
		}
	}
	return names
}

// organisation checks an orgId. Grafana takes any below 1 for 1, and has no other.
func (o *own) organisation(n *yaml.Node) {
	o.forms(n, "orgId", integerIn(math.MinInt64, org), "1")
}

// deleteReceiver checks the deletion of a receiver, with the last of which its contact point goes too.
func (o *own) deleteReceiver(id *yaml.Node) {
	remains := func(uid string) bool { return !o.deleted[uid] }
	for _, point := range slices.Sorted(maps.Keys(o.receivers)) {
		if uids := o.receivers[point]; slices.Contains(uids, id.Value) && !slices.ContainsFunc(uids, remains) {
			o.refuseIfUsed(id, "contact point", point)
		}
	}
}

func (o *own) refuseIfUsed(at *yaml.Node, kind, name string) {
	if o.used[[2]string{kind, name}] {
		o.fail(at, "this deletes the %s %q, which a policy or a rule still names; take out one or the other",
			kind, name)
	}
}
