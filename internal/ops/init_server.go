package ops

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree/scaffold"
)

// ServerAnswers holds what the command line has said of a new server. What is empty is asked for.
type ServerAnswers struct {
	Domain, Address, Email string
	// Private lists networks, with commas between them.
	Private string
}

// A ServerInitResult says what [Project.InitServer] did, even if it then failed.
type ServerInitResult struct {
	InitResult
	Records []DNSRecord
	// Private lists who may reach the internal hosts.
	Private []string
}

// InitServer writes whichever of a server's first files are missing. prompt is nil if nobody can be asked.
func (p Project) InitServer(given ServerAnswers, prompt Prompt, renewSecrets []string) (ServerInitResult, error) {
	var result ServerInitResult
	if err := p.checkNewFolder(); err != nil {
		return result, err
	}
	text, err := p.serverStarter(given, prompt)
	if err != nil {
		return result, err
	}
	// The workflow checks a cluster's tree, and would fail without one.
	isWorkflow := func(file scaffold.File) bool { return file.Path == scaffold.Workflow }
	others := slices.DeleteFunc(scaffold.Files(), isWorkflow)
	if result.InitResult, err = p.initWith(text, others, renewSecrets); err != nil {
		return result, err
	}
	s, err := p.loadForServer()
	if err != nil {
		return result, err
	}
	result.Private = s.Ingress.Private
	result.Records, err = serverRecords(s)
	return result, err
}

// serverStarter returns the text of a new croft.yaml, or nothing if the folder has one.
func (p Project) serverStarter(given ServerAnswers, prompt Prompt) ([]byte, error) {
	if p.hasSpecEntry() {
		if given != (ServerAnswers{}) {
			return nil, fmt.Errorf("%s exists, and init changes no file; to write only the other files, run: "+
				"%s init --server", spec.FileName, p.Croft)
		}
		return nil, nil
	}
	form := questionnaire{prompt: prompt, warn: p.Frontend.Warn}
	starter := spec.ServerStarter{
		Domain: form.one("domain", "domain", given.Domain, "Your domain", ""),
	}
	address := form.one("address", "address", given.Address, "This machine's address", suggestAddress())
	starter.Address, _ = netip.ParseAddr(address) // the form has any error
	starter.Email = form.one("email", "email", given.Email, "Your email address", "")
	if err := form.finish(); err != nil {
		return nil, err
	}
	suggestion := suggestPrivate(starter, prompt != nil)
	if prompt == nil {
		given.Private = cmp.Or(given.Private, suggestion)
	}
	starter.Private = form.list("private", "subnet", given.Private, "Who may reach the private hosts", suggestion)
	if err := form.finish(); err != nil {
		return nil, err
	}
	text, err := starter.Text()
	if err != nil {
		return nil, err
	}
	if _, err := spec.Parse(text, p.Dir, platform.Check, platform.CheckServer); err != nil {
		return nil, fmt.Errorf("nothing was written, since the file would have mistakes:\n%w", err)
	}
	return text, nil
}

// ownNetworks lists the machine's addresses that others can reach, each with its network's length.
func ownNetworks() (networks []netip.Prefix) {
	addresses, _ := net.InterfaceAddrs() // they are only for suggestions
	for _, address := range addresses {
		if network, err := netip.ParsePrefix(address.String()); err == nil && network.Addr().IsGlobalUnicast() {
			networks = append(networks, network)
		}
	}
	return networks
}

func suggestAddress() string {
	for _, network := range ownNetworks() {
		if network.Addr().Is4() {
			return network.Addr().String()
		}
	}
	return ""
}

// suggestPrivate returns a private address's LAN. Of a public one the neighbours are strangers, so it returns the
// machine alone, or for someone who can confirm it, the address that they have come from.
func suggestPrivate(starter spec.ServerStarter, isConfirmed bool) string {
	address := starter.Address
	if client, _, _ := strings.Cut(os.Getenv("SSH_CLIENT"), " "); starter.IsPublic() && isConfirmed && client != "" {
		return client
	}
	if starter.IsPublic() {
		return address.String()
	}
	for _, network := range ownNetworks() {
		if network.Addr() == address && !network.IsSingleIP() {
			return network.Masked().String()
		}
	}
	usualLength := 24
	if address.Is6() {
		usualLength = 64
	}
	return netip.PrefixFrom(address, usualLength).Masked().String()
}
