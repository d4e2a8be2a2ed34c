package sopsfile

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/textfile"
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
func (f Folder) ValueIn(text, name string) (string, error) {
	present, _ := textfile.Load(filepath.Join(f.Dir, FileName), maxFileSize) // it may be gone
	current, _ := unlockText(present)
	version, err := current.unlockRelative(text)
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
	version, err := current.unlockRelative(text)
	if err != nil {
		return Merged{}, err
	}
	if version.isFormerCluster(file.cluster) {
		return Merged{}, errors.New("that version has removed an operator who can still open " + FileName +
			"; merge that commit, or check the whole file out from it")
	}
	err = choices.check(func(name string, isOurs bool) bool {
		return version.values[name] != "" && !IsBookkeeping(name) && (!isOurs || values[name] != "")
	})
	if err != nil {
		return Merged{}, err
	}

	isMissing := func(name string) bool {
		return !IsBookkeeping(name) && values[name] == "" && version.values[name] != "" && wanted(name)
	}
	picks := map[string]pick{}
	var merged Merged
	for _, name := range namesIn(current, version) {
		source := secrets.SourceOf(name)
		fitsSource := values[source] == version.values[source]
		isChosen := func(chosen string) bool { return secrets.SourceOf(chosen) == source }
		switch {
		case slices.ContainsFunc(choices.Ours, isChosen):
			picks[name] = pick{current, true}
		case slices.ContainsFunc(choices.Theirs, isChosen):
			picks[name], merged.Taken = pick{version, true}, append(merged.Taken, name)
		case isMissing(source), isMissing(name) && fitsSource:
			picks[name], merged.Taken = pick{from: version}, append(merged.Taken, name)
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
