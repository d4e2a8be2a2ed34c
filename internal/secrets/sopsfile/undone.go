package sopsfile

import (
	"slices"
	"strings"
)

// An UndoneRemoval is what is back in the secrets file, though an earlier version had removed it.
type UndoneRemoval struct {
	// Version is the index of the latest version that shows it.
	Version int
	// Operators are the removed ones who are back. There are none if only a former key of the cluster is.
	Operators []string
}

// UndoneRemoval compares the file with earlier versions, the latest first. It needs no key.
//
// An operator who was added again on purpose does not count: the file then descends from their removal, and so knows
// the key that the cluster had after it.
func (s *Store) UndoneRemoval(versions []string) (undone UndoneRemoval, found bool) {
	file := s.file
	undecided := slices.Clone(file.operators)
	for i, text := range versions {
		if !strings.Contains(text, platformIDPrefix+file.platformID()) {
			continue
		}
		earlier, err := parse(text)
		if err != nil {
			continue
		}
		isAncestor := earlier.cluster == file.cluster || file.isFormerCluster(earlier.cluster)
		for _, operator := range undecided {
			if earlier.isFormerOperator(operator) && !isAncestor {
				undone.Operators = append(undone.Operators, operator)
			}
		}
		undecided = slices.DeleteFunc(undecided, earlier.isFormerOperator)
		if !found && (len(undone.Operators) > 0 || earlier.isFormerCluster(file.cluster)) {
			undone.Version, found = i, true
		}
	}
	return undone, found
}
