package sopsfile

import (
	"errors"
	"slices"

	"github.com/croft/croft/internal/secrets"
)

// IsWellFormed reports whether a version of the secrets file can be read. It needs no key.
func IsWellFormed(text string) bool {
	_, err := parse(text)
	return err == nil
}

// PutBack writes a version of the secrets file, unless there is such a file by now. It needs no key.
func (f Folder) PutBack(text string) error {
	lock, err := lockFolder(f.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := read(f.Dir); !errors.Is(err, ErrGone) {
		return err
	}
	return replaceFile(f.Dir, FileName, []byte(text))
}

// ValueIn returns a secret's value in a version of the secrets file.
func ValueIn(text, name string) (string, error) {
	version, err := unlockText(text)
	return version.values[name], err
}

// BringBack copies from another version the secrets that the file lacks and that are wanted, and those that choices
// names as theirs. It never takes that version's operators or keys.
func (f Folder) BringBack(text string, wanted func(name string) bool, choices Choices) (Merged, error) {
	lock, err := lockFolder(f.Dir)
	if err != nil {
		return Merged{}, err
	}
	defer lock.Close()
	file, err := read(f.Dir)
	if err != nil {
		return Merged{}, err
	}
	values, dataKey, err := file.unlock()
	if err != nil {
		return Merged{}, err
	}
	current := unlocked{file, values, dataKey}
	version, err := unlockText(text)
	if err == nil {
		err = choices.check(func(name string, _ bool) bool { return version.values[name] != "" && !IsBookkeeping(name) })
	}
	if err != nil {
		return Merged{}, err
	}

	isTaken := func(name string) bool {
		isMissing := values[name] == "" && version.values[name] != "" && wanted(name)
		return !IsBookkeeping(name) && isMissing || slices.Contains(choices.Theirs, name)
	}
	picks := map[string]pick{}
	var merged Merged
	for _, name := range namesIn(current, version) {
		source := secrets.SourceOf(name)
		fitsSource := values[source] == version.values[source]
		if !isTaken(source) && (!isTaken(name) || !fitsSource) {
			continue
		}
		picks[name] = pick{from: version}
		if isTaken(name) {
			merged.Taken = append(merged.Taken, name)
		}
	}
	if len(picks) == 0 {
		return merged, nil
	}
	if slices.ContainsFunc(version.operators, file.isFormerOperator) {
		merged.Exposed = merged.Taken
	}
	result, err := current.rewrite(file.operators, false, picks, nil)
	if err != nil {
		return Merged{}, err
	}
	merged.Files = []string{FileName}
	_, err = write(f.Dir, result.tree)
	return merged, err
}
