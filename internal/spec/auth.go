package spec

// Auth chooses the identity provider, and who signs in.
type Auth struct {
	Provider Provider `yaml:"provider" choices:"pocket-id dex" default:"pocket-id" doc:"The cluster's identity provider: Pocket ID has passkeys, and Dex passwords. croft up always runs Dex."`
	Groups   []string `yaml:"groups" form:"group" doc:"The groups that sign in besides administrators and users. Their members reach only the apps and components whose groups name them."`
}

// Provider is an identity provider.
type Provider string

// The identity providers.
const (
	PocketID Provider = "pocket-id"
	Dex      Provider = "dex"
)
