package sopsfile

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/keys"

	"github.com/croft/croft/internal/secrets"
)

// A join adds what one side of a merge has changed to the current file.
type join struct {
	current, side unlocked
	// base has no values if the user's key does not open it, and no ciphertexts either if there is no base.
	base unlocked
	// chosen has the side whose value the user wants, for some names.
	chosen map[string]unlocked
	// isSettled reports whether a value of the current file was put there since git merged it.
	isSettled func(name string) bool
}

// A pick is the file that a value is taken from.
type pick struct {
	from unlocked
	// anew is set if the value overrules another, which its new ciphertext shows. See [Store.Overruled].
	anew bool
}

// run returns the joined file, or the names of the secrets that have two values.
func (j join) run() (joined unlocked, conflicts []string, err error) {
	picks := map[string]pick{}
	names := namesIn(j.current, j.side)
	var bothEndedSessions bool
	for _, name := range names {
		picked, decided := j.pick(secrets.SourceOf(name))
		switch {
		case decided:
			picks[name] = j.follow(name, picked)
		case secrets.SourceOf(name) == secrets.SessionKey.Name:
			picks[name], bothEndedSessions = pick{from: j.current}, true
		case secrets.SourceOf(name) == name:
			conflicts = append(conflicts, name)
		}
	}
	if len(conflicts) > 0 {
		return unlocked{}, conflicts, nil
	}
	joined, err = j.assemble(picks)
	if err == nil && bothEndedSessions {
		// The cluster may run with either side's key, and each side wants those sessions ended.
		renewed := maps.Clone(joined.values)
		renewed.EndSessions()
		joined, err = joined.rewrite(joined.operators, false, nil, renewed)
	}
	return joined, nil, err
}

// pick decides one name. A secret that one side has changed and the other has deleted stays.
func (j join) pick(name string) (picked pick, decided bool) {
	if from, isChosen := j.chosen[name]; isChosen {
		return pick{from, true}, true
	}
	ours, theirs := j.current.values[name], j.side.values[name]
	bothEncryptedAgain := j.isEncryptedAgain(j.current, name) && j.isEncryptedAgain(j.side, name)
	anew := bothEncryptedAgain && j.current.ciphertexts[name] != j.side.ciphertexts[name]
	switch {
	case ours != "" && j.isSettled(name), !j.isEncryptedAgain(j.side, name):
		return pick{from: j.current}, true
	case ours == theirs && !bothEncryptedAgain:
		return pick{from: j.side}, true
	case ours == theirs, !j.hasChanged(j.side, name):
		return pick{j.current, anew}, true
	case !j.hasChanged(j.current, name), ours == "":
		return pick{j.side, anew}, true
	case theirs == "":
		return pick{from: j.current}, true
	}
	// The cluster's key is decided with the operators, and other bookkeeping has one value for a name.
	return pick{from: j.current}, IsBookkeeping(name) && j.isOnePlatform()
}

// follow takes a derived secret from the file that its source comes from, unless both have the same source.
func (j join) follow(name string, source pick) pick {
	from := secrets.SourceOf(name)
	if from == name || j.current.values[from] != j.side.values[from] {
		return source
	}
	if own, decided := j.pick(name); decided {
		return own
	}
	return pick{j.current, true}
}

func (j join) isEncryptedAgain(file unlocked, name string) bool {
	return file.ciphertexts[name] != j.base.ciphertexts[name]
}

func (j join) hasChanged(file unlocked, name string) bool {
	if j.base.values == nil {
		return j.isEncryptedAgain(file, name)
	}
	return file.values[name] != j.base.values[name]
}

func (j join) isOnePlatform() bool { return j.current.platformID() == j.side.platformID() }

// assemble gives the picked values their keys. It makes new ones if neither side's are safe to keep.
func (j join) assemble(picks map[string]pick) (unlocked, error) {
	if !j.isOnePlatform() {
		// Keys and operators are those of the platform that the user has chosen.
		platform := picks[ClusterKey].from
		for name := range picks {
			if IsBookkeeping(name) {
				picks[name] = pick{platform, name == ClusterKey}
			}
		}
		return platform.rewrite(platform.operators, false, picks, nil)
	}

	operators := j.operators(picks)
	owner, other, replaceKeys := j.keyOwner()
	isSafe := !slices.ContainsFunc(owner.operators, func(known string) bool { return !hasKey(operators, known) })
	sameKeys := owner.cluster == other.cluster && bytes.Equal(owner.dataKey, other.dataKey)
	replaceKeys = replaceKeys || !isSafe && !sameKeys
	extra := secrets.Values{}
	if owner.cluster != other.cluster {
		picks[ClusterKey] = pick{owner, j.isEncryptedAgain(other, ClusterKey) && !j.isSettled(ClusterKey)}
	}
	if owner.cluster != other.cluster && replaceKeys {
		for _, file := range []unlocked{owner, other} {
			extra[ClusterKey] = file.values[ClusterKey]
			if err := file.replaceClusterKey(extra); err != nil {
				return unlocked{}, err
			}
		}
	}
	return owner.rewrite(operators, replaceKeys, picks, extra)
}

// operators lists those whom neither side has removed.
func (j join) operators(picks map[string]pick) (operators []string) {
	for _, operator := range slices.Concat(j.current.operators, j.side.operators) {
		onBothSides := j.current.isOperator(operator) && j.side.isOperator(operator)
		entry := formerOperatorEntry(operator)
		isFormer := picks[entry].from.values[entry] != "" && !onBothSides
		wasDropped := j.base.isOperator(operator) && !onBothSides
		if !isFormer && !wasDropped && !hasKey(operators, operator) {
			operators = append(operators, operator)
		}
	}
	return operators
}

// keyOwner returns first the file whose keys are the later ones, and reports whether both have replaced theirs.
func (j join) keyOwner() (owner, other unlocked, bothReplaced bool) {
	supersedes := func(later, earlier unlocked) bool {
		if later.cluster != earlier.cluster {
			return later.isFormerCluster(earlier.cluster) || earlier.cluster == j.base.cluster
		}
		// Every value is encrypted again with a new data key.
		return bytes.Equal(later.dataKey, earlier.dataKey) || !j.isEncryptedAgain(earlier, ClusterKey)
	}
	switch {
	case supersedes(j.current, j.side):
		return j.current, j.side, false
	case supersedes(j.side, j.current):
		return j.side, j.current, false
	}
	return j.current, j.side, !j.isSettled(ClusterKey) || j.current.cluster != j.side.cluster
}

// rewrite returns the file with other operators and values. A name that picks lacks keeps its value, and extra comes
// last. A value keeps its ciphertext wherever the data key allows, since a new one would restart its readers.
func (u unlocked) rewrite(
	operators []string, newDataKey bool, picks map[string]pick, extra secrets.Values,
) (unlocked, error) {
	tree, dataKey, err := u.treeFor(operators, newDataKey)
	if err != nil {
		return unlocked{}, fmt.Errorf("%s: %w", FileName, err)
	}
	before, after := maps.Clone(u.values), maps.Clone(u.values)
	for _, name := range slices.Sorted(maps.Keys(picks)) {
		picked := picks[name]
		value, present := picked.from.values[name]
		after[name] = value
		switch {
		case !present:
			delete(after, name)
		case value == "":
		case !picked.anew && bytes.Equal(picked.from.dataKey, dataKey):
			tree.Branches[0], before[name] = put(tree.Branches[0], name, picked.from.ciphertexts[name]), value
		default:
			delete(before, name)
		}
	}
	maps.Copy(after, extra)
	if tree, err = revise(tree, dataKey, before, after); err != nil {
		return unlocked{}, err
	}
	file, err := newDraft(tree)
	if err != nil {
		return unlocked{}, err
	}
	return unlocked{file.document, after, dataKey}, nil
}

// treeFor returns a copy of the file's tree that exactly the operators can open, and its data key.
func (u unlocked) treeFor(operators []string, newDataKey bool) (sops.Tree, []byte, error) {
	tree := u.tree
	tree.Branches = sops.TreeBranches{slices.Clone(tree.Branches[0])}
	if newDataKey {
		dataKey, err := replaceDataKey(&tree, u.dataKey, operators)
		return tree, dataKey, err
	}
	hasLeft := func(key keys.MasterKey) bool { return !hasKey(operators, key.ToString()) }
	tree.Metadata.KeyGroups = []sops.KeyGroup{slices.DeleteFunc(slices.Clone(tree.Metadata.KeyGroups[0]), hasLeft)}
	for _, operator := range operators {
		if u.isOperator(operator) {
			continue
		}
		if err := shareDataKey(&tree.Metadata, u.dataKey, operator); err != nil {
			return sops.Tree{}, nil, err
		}
	}
	return tree, u.dataKey, nil
}

// namesIn lists the names that any of the files has, in order.
func namesIn(files ...unlocked) []string {
	var names []string
	for _, file := range files {
		names = slices.AppendSeq(names, maps.Keys(file.values))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
