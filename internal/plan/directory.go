package plan

import "slices"

// A Directory is what an identity provider has to be told through its API, because no file can tell it. Its clients
// are those that the other components declare.
type Directory struct {
	// Name is the platform's, which people see as they sign in to the login.
	Name string
	// Key opens the API, which is on the provider's main port.
	Key   Secret
	Users []User
	// Admitted lists the groups that may use a client whose route names none.
	Admitted []string
	// SignIn lists the groups that may use the client of the login.
	SignIn []string
}

// A User is a person who can sign in.
type User struct {
	Name, Email string
	Groups      []string
	// Admin lets them administer the provider itself.
	Admin bool
}

// Admits lists the groups that may use c's OIDC client.
func (d *Directory) Admits(c *Component) []string {
	if c.Role == LoginGate {
		return slices.Clone(d.SignIn)
	}
	if c.Route != nil && len(c.Route.Groups) > 0 {
		return slices.Clone(c.Route.Groups)
	}
	return slices.Clone(d.Admitted)
}

// ClientSecret returns the secret of c's OIDC client.
func (c *Component) ClientSecret() Secret { return clientSecret(c.Name) }
