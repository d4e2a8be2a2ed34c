package plan

// A Secret is a name and a recipe, never a value.
type Secret struct {
	Name   string
	Recipe Recipe
	// From names the secret that this one is derived from.
	From string
	// Fixed says why a new value would lose something, if it would.
	Fixed string
}

// Recipe says where a secret's value comes from and what it may be.
type Recipe string

// The recipes.
const (
	// Supplied comes from the user.
	Supplied Recipe = "supplied"
	// Password is generated for a person, who may choose another.
	Password Recipe = "password"
	// Random is generated for an app, and may be replaced by anything.
	Random Recipe = "random"
	// Token is generated and is always 32 letters and digits, so it is safe in a URL, in SQL and as a header's name.
	Token Recipe = "token"
	// Bcrypt is the hash of another secret.
	Bcrypt Recipe = "bcrypt"
	// Digest is a few letters and digits that change whenever another secret does.
	Digest Recipe = "digest"
	// SSHKey is a private key in OpenSSH's format.
	SSHKey Recipe = "ssh key"
	// PrivateKey and Authority are the two halves of a certificate authority for the platform's domain.
	PrivateKey Recipe = "private key"
	Authority  Recipe = "authority"
)

// The private CA of a cluster that has no other source of certificates.
var (
	AuthorityKey         = Secret{Name: "ca/key", Recipe: PrivateKey}
	AuthorityCertificate = Secret{Name: "ca/certificate", Recipe: Authority, From: AuthorityKey.Name}
)

// DeployKey is the key with which a cluster reads its repository over SSH.
var DeployKey = Secret{Name: "git/deploy-key", Recipe: SSHKey}

// RandomSecret returns the secret that ((random.NAME)) means in a component.
func RandomSecret(component, name string, recipe Recipe) Secret {
	return Secret{Name: "random/" + component + "/" + name, Recipe: recipe}
}

// FixedBecause returns s as one that cannot be rotated.
func (s Secret) FixedBecause(reason string) Secret {
	s.Fixed = reason
	return s
}

// UserPassword returns the secret that holds a user's password.
func UserPassword(user string) Secret {
	return Secret{Name: "users/" + user, Recipe: Password}
}

// Ref returns the reference to s, which the component that uses it must declare.
func (s Secret) Ref() Text {
	return Ref("secrets", s.Name)
}

// DatabasePassword is the password of a component's role.
func DatabasePassword(component string) Secret {
	return Secret{Name: "database/" + component, Recipe: Token}
}

func clientSecret(component string) Secret {
	return Secret{Name: "oidc/" + component, Recipe: Token}
}
