package spec

// Auth chooses the identity provider.
type Auth struct {
	Provider Provider `yaml:"provider" choices:"pocket-id dex" default:"pocket-id" doc:"The cluster's identity provider: Pocket ID has passkeys, and Dex passwords. croft up always runs Dex."`
}

// Provider is an identity provider.
type Provider string

// The identity providers.
const (
	PocketID Provider = "pocket-id"
	Dex      Provider = "dex"
)
