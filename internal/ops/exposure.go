package ops

import (
	"slices"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

// An Exposure lists all that a former operator could read, and still can in old commits, by how each is changed.
type Exposure struct {
	// Rotatable secrets get a new value from croft. Supplied ones get it at their source.
	Rotatable, Supplied []ExposedSecret
	// Fixed secrets cannot be changed, and each has a note that says why.
	Fixed []ExposedSecret
	// Derived secrets follow the one that their note names.
	Derived []ExposedSecret
	// Unused secrets are in the file, though nothing reads them now.
	Unused []ExposedSecret
	// Files names the user's own SOPS files.
	Files []string
	// UsesInfisical is set if they may have an account there too.
	UsesInfisical bool
}

// An ExposedSecret is a name, and what else to know about changing that secret.
type ExposedSecret struct {
	Name, Note string
}

// exposureTo needs no key.
func (r repository) exposureTo(recipient string) (Exposure, error) {
	store, err := repo.OpenSecrets(r.tree.Dir, r.Croft)
	if err != nil {
		return Exposure{}, err
	}
	exposure := Exposure{UsesInfisical: r.usesInfisical()}
	if exposure.Files, err = repo.Keys(r.tree.Dir).OwnFilesOf(store, recipient); err != nil {
		return Exposure{}, err
	}
	all := r.tree.Secrets()
	for _, secret := range all {
		// The identity with which croft syncs can read what was entered only in Infisical.
		mayBeInInfisical := exposure.UsesInfisical && secret.Recipe == plan.Supplied
		if store.Has(secret.Name) || mayBeInInfisical {
			r.classify(&exposure, secret, all)
		}
	}
	for _, name := range store.Names() {
		isUsed := slices.ContainsFunc(all, func(secret plan.Secret) bool { return secret.Name == name })
		if !isUsed && !sopsfile.IsBookkeeping(name) && !secrets.IsNote(name) {
			exposure.Unused = append(exposure.Unused, ExposedSecret{Name: name})
		}
	}
	return exposure, nil
}

func (r repository) classify(e *Exposure, secret plan.Secret, all []plan.Secret) {
	list := func(group *[]ExposedSecret, note string) { *group = append(*group, ExposedSecret{secret.Name, note}) }
	switch obstacle := secrets.RotationObstacle(secret); {
	case obstacle == "":
		list(&e.Rotatable, r.rotationNote(secret))
	case secret.From != "":
		list(&e.Derived, secret.From)
	case secret.Recipe == plan.SSHKey:
		list(&e.Supplied, "make a new SSH key, swap it at the git host, and run bootstrap")
	case secret.Recipe != plan.Supplied:
		list(&e.Fixed, obstacle)
	case slices.Contains(all, secret.AsCryptKey()):
		list(&e.Fixed, "a remote's files are encrypted with it")
	default:
		list(&e.Supplied, "")
	}
}

func (r repository) rotationNote(secret plan.Secret) string {
	if secret.Recipe == plan.Random {
		return "unless the app encrypts data with it"
	}
	return ""
}
