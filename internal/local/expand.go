package local

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// An ingress's certificate and key are among its files, so that a new one restarts it. So is the authority
// among those of a program that has to trust it.
const (
	authorityFile   = "tls/authority.crt"
	certificateFile = "tls/server.crt"
	keyFile         = "tls/server.key"
)

// An expander fills in one unit's references. It keeps the first error, and returns "" from then on.
type expander struct {
	*machine
	plan *plan.Plan
	unit plan.Unit
	err  error
}

func (e *expander) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *expander) text(t plan.Text) string { return e.quoted(t, 0) }

func (e *expander) texts(ts []plan.Text) []string {
	var out []string
	for _, t := range ts {
		out = append(out, e.text(t))
	}
	return out
}

func (e *expander) quoted(t plan.Text, quoting plan.Quoting) string {
	parts, err := e.plan.ResolveFor(e.unit.Component, e.unit.Main(), t)
	e.fail(err)
	var out strings.Builder
	for _, part := range parts {
		if part.Kind == plan.Typed {
			out.WriteString(part.Text)
			continue
		}
		value, err := e.value(part)
		e.fail(err)
		out.WriteString(quoting.Quote(value))
	}
	if e.err != nil {
		return ""
	}
	return out.String()
}

func (e *expander) value(part plan.Part) (string, error) {
	switch part.Kind {
	case plan.Typed, plan.Known:
		return part.Text, nil
	case plan.SecretValue:
		return e.secrets[part.Secret.Name], nil
	case plan.Domain:
		return e.platform.Domain, nil
	case plan.InternalLabel:
		return e.platform.Internal, nil
	case plan.InsideHost, plan.BindHost:
		return loopback, nil
	case plan.IngressSources:
		return loopback + "/32", nil
	case plan.PortNumber, plan.InsidePort:
		return strconv.Itoa(e.port(part.Component, part.Name)), nil
	case plan.OutsidePort:
		return ":" + strconv.Itoa(e.port(part.Component, part.Name)), nil
	case plan.VolumePath:
		return e.volume(part.Name)
	case plan.FilePath:
		return e.state.path(configDir, e.unit.Name, part.Name), nil
	case plan.SocketFolder:
		return e.account.give(e.state.sockets(), e.unit.Name)
	case plan.CertificatePath:
		return e.state.path(configDir, e.unit.Name, certificateFile), nil
	case plan.KeyPath:
		return e.state.path(configDir, e.unit.Name, keyFile), nil
	default:
		return "", fmt.Errorf("croft up has no value for a reference of kind %d", part.Kind)
	}
}

// volume makes a volume's folder. A remote and a folder of the node's are production data, so both are stood in for.
func (e *expander) volume(name string) (string, error) {
	volume := e.unit.Volumes[slices.IndexFunc(e.unit.Volumes, func(v plan.Volume) bool { return v.Name == name })]
	own := filepath.Join(e.unit.Name, name)
	switch {
	case volume.Whole:
		return e.account.give(e.state.path(remotesDir), volume.Remote)
	case volume.Remote != "":
		return e.account.give(e.state.path(remotesDir), filepath.Join(volume.Remote, own))
	case volume.Scratch:
		return e.account.give(e.state.path(scratchDir), own)
	}
	return e.account.give(e.state.path(dataDir), own)
}

// environment is all that a program gets: an inherited proxy or CA bundle would break it.
func (e *expander) environment() map[string]string {
	home, err := e.account.give(e.state.path(homeDir), e.unit.Name)
	e.fail(err)
	tmp, err := e.account.give(e.state.path(scratchDir), filepath.Join(e.unit.Name, ".tmp"))
	e.fail(err)
	env := map[string]string{"HOME": home, "TMPDIR": tmp, "LANG": "C.UTF-8"}
	if e.unit.Main().CallsRoutes {
		proxy := "http://" + address(e.ports[proxyKey])
		env["HTTPS_PROXY"], env["https_proxy"], env["NODE_USE_ENV_PROXY"] = proxy, proxy, "1"
		env["SSL_CERT_FILE"], env["REQUESTS_CA_BUNDLE"] = e.state.trustBundle(), e.state.trustBundle()
		env["NODE_EXTRA_CA_CERTS"] = e.state.path(configDir, e.unit.Name, authorityFile)
	}
	for name, value := range e.unit.Main().Env {
		env[name] = e.text(value)
	}
	return env
}

// searchPath is the caller's PATH, behind the program's own folder.
func searchPath(bin string) string {
	folders := append([]string{bin}, filepath.SplitList(os.Getenv("PATH"))...)
	folders = append(folders, "/usr/bin", "/bin")
	return strings.Join(slices.DeleteFunc(folders, func(folder string) bool { return folder == "" }), ":")
}
