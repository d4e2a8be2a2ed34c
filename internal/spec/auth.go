package spec

// Auth chooses the identity provider.
type Auth struct {
	Provider Provider `yaml:"provider" choices:"pocket-id dex" doc:"The identity provider. Only Dex can be rendered so far, and it is the default."`
}

// Provider is an identity provider.
type Provider string

// The identity providers.
const (
	PocketID Provider = "pocket-id"
	Dex      Provider = "dex"
)
