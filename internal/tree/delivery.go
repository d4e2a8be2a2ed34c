package tree

import (
	"slices"

	"github.com/croft/croft/internal/plan"
)

// A Delivery is how a platform's Secrets reach its cluster.
type Delivery interface {
	// Deliver says how one Secret arrives.
	Deliver(Secret) (Arrival, error)
	// External reports whether the cluster reads the values of secrets from a store outside the repository.
	External() bool
}

// A Secret is a Kubernetes Secret that the cluster needs. It names the secrets in it, and holds none of their values.
type Secret struct {
	Namespace, Name, Type string
	Labels                map[string]string
	// Revision holds annotations that change whenever a value in the Secret does.
	Revision map[string]string
	Entries  []SecretEntry
}

// A SecretEntry is one key of a Secret, and the pieces that make up its value.
type SecretEntry struct {
	Key    string
	Pieces []Piece
}

// A Piece is a part of a value. It has one of Literal, Secret, Character and Placeholder.
type Piece struct {
	Literal string
	// Secret names a secret, and Quoting says how its value has to be written.
	Secret  string
	Quoting plan.Quoting
	// Character is one that Flux cannot carry in an object.
	Character rune
	// Placeholder stands for one of Flux's variables, and has to go into the object unchanged.
	Placeholder string
}

// An Arrival is how one Secret gets into the cluster. The zero value has the tree hold it, encrypted by the [Vault].
type Arrival struct {
	// Object is what the tree holds in place of the Secret, for an operator to make the Secret from.
	Object *plan.Object
	// Operator names the component that does so.
	Operator string
	// Reload is an annotation. Where it is "true", the operator restarts the workload when the Secret changes.
	Reload string
}

// Sealed is the delivery in which the tree holds every Secret.
type Sealed struct{}

// Deliver has the tree hold the Secret.
func (Sealed) Deliver(Secret) (Arrival, error) { return Arrival{}, nil }

// External is false.
func (Sealed) External() bool { return false }

// addSecret gives a stage a Secret, or else the object from which an operator makes it. It returns the annotation that
// the Secret's readers need, or "".
func (r *renderer) addSecret(s *stage, secret stageSecret) (reload string) {
	described := Secret{
		Namespace: secret.Namespace, Name: secret.Name, Type: secret.Type, Labels: secret.Labels,
		Revision: map[string]string{checksumKey: r.checksum(secret.entries)},
	}
	for _, e := range secret.entries {
		described.Entries = append(described.Entries, SecretEntry{Key: e.key, Pieces: pieces(e.value)})
	}
	arrival, err := r.Delivery.Deliver(described)
	r.fail(err)
	secret.reload = arrival.Reload
	s.secrets = append(s.secrets, secret)
	if arrival.Object == nil {
		s.sealed = append(s.sealed, secret)
	} else {
		r.add(s, "", *arrival.Object)
		s.after = append(s.after, arrival.Operator)
	}
	return secret.reload
}

// pieces takes a text apart at its marks.
func pieces(text string) []Piece {
	marks := marksIn(text)
	if len(marks) == 0 {
		return []Piece{{Literal: text}}
	}
	literals := markPattern.Split(text, -1)
	var all []Piece
	for i, m := range marks {
		all = append(all, Piece{Literal: literals[i]})
		switch m.kind {
		case secretMark:
			all = append(all, Piece{Secret: m.name, Quoting: m.quoting})
		case characterMark:
			all = append(all, Piece{Character: m.character()})
		default:
			all = append(all, Piece{Placeholder: m.String()})
		}
	}
	all = append(all, Piece{Literal: literals[len(literals)-1]})
	return slices.DeleteFunc(all, func(p Piece) bool { return p == Piece{} })
}
