package sopsfile

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/getsops/sops/v3/aes"

	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/textfile"
)

// Sides holds the text of the secrets file on each side of a merge. Base is empty if the sides have none in common,
// and all are if there is no merge.
type Sides struct {
	Base, Ours, Theirs string
}

// Choices names the secrets for which the user wants one side's value.
type Choices struct {
	Ours, Theirs []string
}

// A ConflictError names the secrets to which each side of a merge has given another value.
type ConflictError []string

func (e ConflictError) Error() string {
	return "each side has given these secrets another value:\n  " + strings.Join(e, "\n  ")
}

// Merged says what has become of the secrets file. It holds no value.
type Merged struct {
	// Files names what was written.
	Files []string
	// Taken names the secrets that have a value from elsewhere now.
	Taken []string
	// Exposed names the secrets that came from a version that a removed operator can read.
	Exposed []string
	// Unreadable names the entries of a damaged file that no key opens, and that were left out.
	Unreadable []string
	// Operators lists them all, if the sides had different ones.
	Operators []string
	// NewClusterKey is set if the sides had different keys for the cluster.
	NewClusterKey bool
}

// Merge writes a secrets file that has the changes of both sides, and brings the rules in step with it. It starts from
// the file as it is, so that repeating it loses nothing. If that is damaged or conflicted, it starts from the first of
// earlier that is whole: nothing is signed that an operator's key does not vouch for.
func (f Folder) Merge(sides Sides, earlier iter.Seq[string], choices Choices) (Merged, error) {
	lock, err := lockFolder(f.Dir)
	if err != nil {
		return Merged{}, err
	}
	defer lock.Close()
	text, err := textfile.Load(filepath.Join(f.Dir, FileName), maxFileSize)
	if err != nil {
		return Merged{}, err
	}
	start, isWhole, err := firstWhole(text, earlier)
	if lacksKey := err != nil && start.document != nil; lacksKey && !isWhole {
		// It may be the other side that makes the user an operator.
		if other, otherErr := unlockText(sides.Theirs); otherErr == nil {
			start, err = other, nil
		}
	}
	if err != nil {
		return Merged{}, err
	}

	m := merger{result: start, sources: []unlocked{start}}
	switch {
	case sides != Sides{}:
		err = m.joinSides(sides, choices)
	case textfile.ConflictLine(text) == 0:
		err = choices.check(func(string, bool) bool { return false })
	}
	if err == nil && !isWhole {
		err = m.salvage(text, sides, choices)
	}
	if err != nil {
		return Merged{}, err
	}
	rules, err := f.mergeRules(m.result.document)
	if err != nil {
		return Merged{}, err
	}

	merged := m.summarise(start)
	if !isWhole || !m.result.hasSameEntries(start.document) {
		if _, err := write(f.Dir, m.result.tree); err != nil {
			return Merged{}, err
		}
		merged.Files = append(merged.Files, FileName)
	}
	if rules != "" {
		merged.Files = append(merged.Files, RulesName)
		err = replaceFile(f.Dir, RulesName, []byte(rules))
	}
	return merged, err
}

func unlockText(text string) (unlocked, error) {
	file, err := parse(text)
	if err != nil {
		return unlocked{}, err
	}
	values, dataKey, err := file.unlock()
	return unlocked{file, values, dataKey}, err
}

// unlockRelative unlocks another version of the file. One from before the user was an operator is not encrypted to
// them, but may have the same data key.
func (u unlocked) unlockRelative(text string) (unlocked, error) {
	version, err := unlockText(text)
	if err == nil || version.document == nil || u.dataKey == nil {
		return version, err
	}
	if values, keyErr := version.unlockWith(u.dataKey); keyErr == nil {
		return unlocked{version.document, values, u.dataKey}, nil
	}
	return version, err
}

// firstWhole unlocks text or, if that is damaged, the first version that is not. One that the user's key does not open
// ends the search, since those before it are from before the user was removed.
func firstWhole(text string, earlier iter.Seq[string]) (file unlocked, isText bool, err error) {
	isDamaged := func(err error) bool { return errors.Is(err, ErrDamaged) || errors.Is(err, ErrConflicted) }
	if file, err = unlockText(text); !isDamaged(err) {
		return file, true, err
	}
	for version := range earlier {
		if file, err = unlockText(version); !isDamaged(err) && !errors.Is(err, ErrGone) {
			return file, false, err
		}
	}
	ours, theirs := textfile.ConflictSides(text)
	for _, version := range []string{ours, theirs} {
		if file, err = unlockText(version); !isDamaged(err) {
			return file, false, err
		}
	}
	return unlocked{}, false, fmt.Errorf("%s is damaged, and git has no version of it that is whole; "+
		"put back a copy, or fetch the commits that have one", FileName)
}

func (d *document) hasSameEntries(other *document) bool {
	return maps.Equal(d.ciphertexts, other.ciphertexts) && slices.Equal(d.operators, other.operators)
}

// A merger builds the merged file step by step.
type merger struct {
	result unlocked
	// sources are the whole versions that the result is made of.
	sources    []unlocked
	unreadable []string
}

func (m *merger) joinSides(sides Sides, choices Choices) error {
	ours, err := m.result.unlockRelative(sides.Ours)
	if err != nil {
		return fmt.Errorf("read our side of the merge: %w", err)
	}
	theirs, err := m.result.unlockRelative(sides.Theirs)
	if err != nil {
		return fmt.Errorf("read their side of the merge: %w", err)
	}
	base, _ := m.result.unlockRelative(sides.Base) // its ciphertexts will do, and so will nothing
	if base.document == nil {
		base.document = &document{}
	}
	m.sources = append(m.sources, ours, theirs)

	chosen := map[string]unlocked{}
	err = choices.check(func(name string, isOurs bool) bool {
		side := theirs
		if isOurs {
			side = ours
		}
		chosen[secrets.SourceOf(name)] = side
		choosesPlatform := name == ClusterKey && ours.platformID() != theirs.platformID()
		differs := side.values[name] != "" && ours.ciphertexts[name] != theirs.ciphertexts[name]
		return differs && (choosesPlatform || !IsBookkeeping(name))
	})
	if err != nil {
		return err
	}
	for _, side := range []unlocked{ours, theirs} {
		current := m.result
		isSettled := func(name string) bool {
			known := []string{base.ciphertexts[name], ours.ciphertexts[name], theirs.ciphertexts[name]}
			return !slices.Contains(known, current.ciphertexts[name])
		}
		if side.hasSameEntries(current.document) {
			continue
		}
		var conflicts []string
		if m.result, conflicts, err = (join{current, side, base, chosen, isSettled}).run(); err != nil {
			return err
		}
		if len(conflicts) > 0 {
			return ConflictError(conflicts)
		}
	}
	return nil
}

// check fails if a name is chosen for both sides, or if accept refuses it.
func (c Choices) check(accept func(name string, isOurs bool) bool) error {
	for _, name := range slices.Concat(c.Ours, c.Theirs) {
		isOurs := slices.Contains(c.Ours, name)
		if isOurs && slices.Contains(c.Theirs, name) {
			return fmt.Errorf("%q is given to both --ours and --theirs; choose one", name)
		}
		if !accept(name, isOurs) {
			return fmt.Errorf("there are no two values of a secret named %q to choose between; "+
				"run the command without that name", name)
		}
	}
	return nil
}

// salvage takes the values that only a damaged text has. Each is authenticated by itself, together with its name.
func (m *merger) salvage(text string, sides Sides, choices Choices) error {
	found, base := Ciphertexts(text), Ciphertexts(sides.Base)
	salvaged := secrets.Values{}
	var conflicts ConflictError
	for _, name := range slices.Sorted(maps.Keys(found)) {
		ciphertexts := found[name]
		isKnown := func(ciphertext string) bool {
			isInSource := func(source unlocked) bool { return source.ciphertexts[name] == ciphertext }
			return slices.Contains(base[name], ciphertext) || slices.ContainsFunc(m.sources, isInSource)
		}
		if !slices.ContainsFunc(ciphertexts, func(ciphertext string) bool { return !isKnown(ciphertext) }) {
			continue
		}
		if IsBookkeeping(name) && m.result.values[name] == "" {
			return fmt.Errorf("%s is damaged, and tells of an operator's removal that no whole version here has; "+
				"check out the file from the commit that removed them, and then run this again", FileName)
		}
		source, wanted := secrets.SourceOf(name), ciphertexts[0]
		if slices.Contains(choices.Theirs, source) {
			wanted = ciphertexts[len(ciphertexts)-1]
		}
		isChosen := slices.Contains(choices.Ours, source) || slices.Contains(choices.Theirs, source)
		switch value := m.decrypt(name, wanted); {
		case value == "" || IsBookkeeping(name):
			m.unreadable = append(m.unreadable, name)
		case len(ciphertexts) > 1 && !isChosen && source == name:
			conflicts = append(conflicts, name)
		default:
			salvaged[name] = value
		}
	}
	if len(conflicts) > 0 {
		return conflicts
	}
	var err error
	m.result, err = m.result.rewrite(m.result.operators, false, nil, salvaged)
	return err
}

// decrypt returns one value, or "" if none of the sources' data keys opens it.
func (m *merger) decrypt(name, ciphertext string) string {
	for _, source := range m.sources {
		plaintext, err := aes.NewCipher().Decrypt(ciphertext, source.dataKey, name+":")
		if value, isText := plaintext.(string); err == nil && isText {
			return value
		}
	}
	return ""
}

func (m *merger) summarise(start unlocked) Merged {
	merged := Merged{Unreadable: m.unreadable}
	for _, source := range m.sources {
		merged.NewClusterKey = merged.NewClusterKey || source.cluster != m.result.cluster
		if !slices.Equal(source.operators, m.result.operators) {
			merged.Operators = m.result.operators
		}
	}
	for _, name := range namesIn(m.result) {
		value := m.result.values[name]
		if IsBookkeeping(name) || secrets.SourceOf(name) != name {
			continue
		}
		if value != start.values[name] {
			merged.Taken = append(merged.Taken, name)
		}
		// A removal has listed what its own side had.
		isExposedBy := func(source unlocked) bool {
			return source.values[name] == value && slices.ContainsFunc(source.operators, m.result.isFormerOperator)
		}
		isNewTo := func(source unlocked) bool { return source.values[name] != value }
		if slices.ContainsFunc(m.sources, isExposedBy) && slices.ContainsFunc(m.sources, isNewTo) {
			merged.Exposed = append(merged.Exposed, name)
		}
	}
	return merged
}
