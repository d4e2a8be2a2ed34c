package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/croft/croft/internal/suggest"
)

// resolvePort resolves "NAME.FORM", for the program that listens on the port.
func resolvePort(c *Component, r Reference) ([]Part, error) {
	name, form := r.Cut()
	if err := c.checkPort(name); err != nil {
		return nil, err
	}
	part := func(kind Kind) []Part { return []Part{{Kind: kind, Component: c.Name, Name: name}} }
	switch form {
	case "", "port":
		return part(PortNumber), nil
	case "bind":
		return part(BindHost), nil
	case "listen":
		return slices.Concat(part(BindHost), known(":"), part(PortNumber)), nil
	case "address":
		return slices.Concat(part(InsideHost), known(":"), part(InsidePort)), nil
	}
	return nil, errUnknown
}

func (c *Component) checkPort(name string) error {
	var names []string
	for _, port := range c.Ports {
		names = append(names, port.Name)
	}
	if !slices.Contains(names, name) {
		return fmt.Errorf("%s has no port named %q%s", c.Name, name, suggest.Hint(name, names))
	}
	return nil
}

// resolveInside resolves the "host", the "port" or the "url" at which a caller reaches one of c's ports.
func resolveInside(c *Component, name string, form Reference) ([]Part, error) {
	address, err := resolvePort(c, Reference(name+".address"))
	if err != nil {
		return nil, err
	}
	switch form {
	case "host":
		return address[:1], nil
	case "port":
		return address[2:], nil
	case "url":
		if port, _ := c.Port(name); port.Scheme == HTTPS {
			return slices.Concat(known("https://"), address), nil
		}
		return slices.Concat(known("http://"), address), nil
	}
	return nil, errUnknown
}

// resolveService resolves "WORKLOAD.FORM" and "WORKLOAD.ports.NAME", for a caller in the same component.
func resolveService(c *Component, r Reference) ([]Part, error) {
	workload, form := r.Cut()
	ports := c.PortsOf(workload)
	if len(ports) == 0 {
		var names []string
		for _, port := range c.Ports {
			if port.Workload != "" {
				names = append(names, port.Workload)
			}
		}
		return nil, fmt.Errorf("%s has no service named %q that has a port%s",
			c.Name, workload, suggest.Hint(workload, slices.Compact(names)))
	}
	if word, name := form.Cut(); word == "ports" {
		return resolveInside(c, PortName(workload, string(name)), "port")
	}
	return resolveInside(c, ports[0].Name, form)
}

var typedPort = regexp.MustCompile(`^:([0-9]+)`)

// TypedPort returns the number in "((apps.NAME.host)):NUMBER", if the parts begin with that.
func TypedPort(parts []Part) (number int, found bool) {
	if len(parts) < 2 || parts[0].Kind != InsideHost || parts[1].Kind != Typed {
		return 0, false
	}
	match := typedPort.FindStringSubmatch(parts[1].Text)
	if match == nil {
		return 0, false
	}
	number, err := strconv.Atoi(match[1])
	return number, err == nil
}

// pairHostsWithPorts makes a host that is followed by another of its workload's ports the host of that port. The
// caller then gets that port, and not the main one, which may be behind the login.
func (g *Graph) pairHostsWithPorts(parts []Part) []Part {
	for i := 0; i < len(parts); i++ {
		host := parts[i]
		if host.Kind != InsideHost {
			continue
		}
		c := g.byName[host.Component]
		first, _ := c.Port(host.Name)
		number, isTyped := TypedPort(parts[i:])
		for _, port := range c.PortsOf(first.Workload) {
			address := []Part{
				{Kind: InsideHost, Component: c.Name, Name: port.Name},
				{Kind: Known, Text: ":"},
				{Kind: InsidePort, Component: c.Name, Name: port.Name},
			}
			if len(parts) > i+2 && parts[i+1].Text == ":" && parts[i+2] == address[2] {
				copy(parts[i:], address)
				break
			}
			if isTyped && number == port.Number && number != first.Number {
				rest := Part{Kind: Typed, Text: typedPort.ReplaceAllString(parts[i+1].Text, "")}
				parts = slices.Replace(parts, i, i+2, append(address, rest)...)
				break
			}
		}
	}
	return parts
}

// isFurtherPort reports whether a part is the number of a port that its host alone does not give access to.
func (g *Graph) isFurtherPort(part Part) bool {
	return part.Kind == InsidePort && g.byName[part.Component].Ports[0].Name != part.Name
}
