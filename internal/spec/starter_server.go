package spec

import (
	"bytes"
	_ "embed" // for the template
	"net/netip"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
)

//go:embed starter_server.yaml.tmpl
var serverStarter string

// starterApps begins the part of the starter that a server's has too.
const starterApps = "# `croft up` runs an app's image"

// A ServerStarter holds what a server's first croft.yaml has to be told. Each value is in its normal spelling.
type ServerStarter struct {
	Domain, Email string
	Address       netip.Addr
	// Private lists the networks that may reach the internal hosts.
	Private []string
}

// IsPublic reports whether the address is one of the internet's.
func (s ServerStarter) IsPublic() bool {
	return !plan.IsLocalNetwork(netip.PrefixFrom(s.Address, s.Address.BitLen()))
}

// Name is the platform's, which is the first label of its domain.
func (s ServerStarter) Name() string {
	label, _, _ := strings.Cut(s.Domain, ".")
	if name, err := Normalize("label", label); err == nil {
		return name
	}
	return "croft"
}

// Text returns a commented croft.yaml with the starter's app.
func (s ServerStarter) Text() ([]byte, error) {
	var text bytes.Buffer
	source := template.Must(template.New("").Funcs(template.FuncMap{"scalar": flowScalar}).Parse(serverStarter))
	err := source.Execute(&text, s)
	_, apps, _ := strings.Cut(starter, starterApps)
	return append(text.Bytes(), starterApps+apps...), err
}

// flowScalar spells text for a place between brackets or braces, with quotes only if it needs them.
func flowScalar(text string) (string, error) {
	list := yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	list.Content = []*yaml.Node{{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}}
	spelt, err := yaml.Marshal(&list)
	return strings.TrimSuffix(strings.TrimPrefix(string(spelt), "["), "]\n"), err
}
