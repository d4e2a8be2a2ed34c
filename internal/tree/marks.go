package tree

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

// A mark stands in a string for a value that is filled in later. NULs delimit it, and no other text can hold one.
type mark struct {
	kind markKind
	name string
	// quoting is how a secret's value has to be written.
	quoting plan.Quoting
}

type markKind string

const (
	variableMark markKind = "variable" // one of cluster-values, for Flux to substitute
	secretMark   markKind = "secret"
	podMark      markKind = "pod" // an environment variable, for the kubelet to substitute
	// characterMark is a character that is no secret, but can reach a pod only as one. Its name is its number.
	characterMark markKind = "character"
)

var markPattern = regexp.MustCompile("\x00([a-z]+) ([0-9]+) ([^\x00]+)\x00")

func (m mark) String() string { return fmt.Sprintf("\x00%s %d %s\x00", m.kind, m.quoting, m.name) }

func replaceMarks(text string, replace func(mark) string) string {
	if !strings.Contains(text, "\x00") {
		return text
	}
	return markPattern.ReplaceAllStringFunc(text, func(match string) string {
		fields := markPattern.FindStringSubmatch(match)
		quoting, _ := strconv.Atoi(fields[2]) // the pattern admits only digits
		return replace(mark{markKind(fields[1]), fields[3], plan.Quoting(quoting)})
	})
}

func marksIn(text string) (marks []mark) {
	replaceMarks(text, func(m mark) string { marks = append(marks, m); return "" })
	return marks
}

// holdsSecret reports whether text has to be kept in a Secret.
func holdsSecret(text string) bool {
	return slices.ContainsFunc(marksIn(text), func(m mark) bool {
		return m.kind == secretMark || m.kind == characterMark
	})
}

// markCharacters marks the characters that survive Flux only in base64.
func markCharacters(text string) string {
	return replaceUnprintable(text, func(char rune) string {
		return mark{kind: characterMark, name: fmt.Sprintf("character/%04X", char)}.String()
	})
}

func (m mark) character() rune {
	number, _ := strconv.ParseInt(path.Base(m.name), 16, 32) // markCharacters wrote it
	return rune(number)
}

// A variable is one entry of cluster-values. None can hold a character that means anything to YAML in the middle of a
// string, which is what makes it safe for Flux to paste.
type variable struct {
	// source is a literal or one secret.
	source plan.Text
	// form is what a secret's value is checked as, or [pemForm].
	form string
	// spell, if set, rewrites an address.
	spell func(netip.Addr) string
}

// pemForm marks a variable that holds certificates, as [joinableBase64] writes them.
const pemForm = "pem"

func variableName(words ...string) string {
	// Node names have no underscore, so two cannot become one.
	return strings.ToUpper(strings.NewReplacer("-", "_", "/", "_").Replace(strings.Join(words, "_")))
}

func (r *renderer) declareVariables() {
	r.variables[kube.DomainVariable] = variable{source: r.Plan.Site.Domain, form: "domain"}
	r.variables[kube.InternalVariable] = variable{source: r.Plan.Site.Internal, form: "label"}
	inURL := func(a netip.Addr) string { return strings.TrimSuffix(netip.AddrPortFrom(a, 0).String(), ":0") }
	recordType := func(a netip.Addr) string { return map[bool]string{true: "A", false: "AAAA"}[a.Is4()] }
	for _, node := range r.Plan.Site.Nodes {
		name := node.Name
		r.variables[variableName("mesh_ip", name)] = variable{node.Mesh, "address", nil}
		r.variables[variableName("mesh_host", name)] = variable{node.Mesh, "address", inURL}
		r.variables[variableName("mesh_type", name)] = variable{node.Mesh, "address", recordType}
		r.variables[variableName("public_ip", name)] = variable{node.Public, "address", nil}
		r.variables[variableName("bind_ip", name)] = variable{node.Bind, "address", nil}
		r.variables[variableName("public_host", name)] = variable{node.EdgeAddress(), "address", inURL}
	}

	// Wherever the user has typed the domain or an address, as in an email address, it is substituted as well. An
	// address that ends in a colon is not: at the end of a YAML scalar, that would start a mapping.
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(r.variables)) {
		v := r.variables[name]
		isLiteral := v.spell == nil && secretName(v.source) == ""
		isDomainOrAddress := strings.ContainsAny(string(v.source), ".:")
		if isLiteral && isDomainOrAddress && !strings.HasSuffix(string(v.source), ":") {
			pairs = append(pairs, string(v.source), mark{kind: variableMark, name: name}.String())
		}
	}
	r.hidden = strings.NewReplacer(pairs...)
}

// secretName returns the name of the secret that is all of text, or "".
func secretName(text plan.Text) string {
	for _, reference := range text.References() {
		_, name := reference.Cut()
		return string(name)
	}
	return ""
}

// valueOf returns what a variable stands for.
func (c Cluster) valueOf(v variable, values secrets.Values) (value string, err error) {
	value = string(v.source)
	if name := secretName(v.source); name != "" {
		value = values[name]
		if v.form == pemForm {
			return joinableBase64(value), nil
		}
		if v.form != "" {
			value, err = c.Normalize(v.form, value)
		}
		if err != nil {
			return "", fmt.Errorf("the secret %s: %w; set it again with: croft secrets set %[1]s --cluster", name, err)
		}
	}
	if v.spell == nil {
		return value, nil
	}
	address, err := netip.ParseAddr(value)
	return v.spell(address), err
}

// fingerprint returns text with each mark replaced by something that changes when its value does, and that does not
// give a secret away.
func (r *renderer) fingerprint(text string) string {
	return replaceMarks(text, func(m mark) string {
		secret, literal := m.name, plan.Text("")
		if m.kind == variableMark {
			literal = r.variables[m.name].source
			secret = secretName(literal)
		}
		revision := r.vault.Revision(secret)
		if secrets.IsHash(secret) {
			// A password that was edited with sops makes the tree stale, though its hash is still the old one.
			revision += r.vault.Revision(secrets.SourceOf(secret))
		}
		return m.String() + string(literal) + revision
	})
}

// reveal fills in the marks of a Secret's value.
func (r *renderer) reveal(text string, values secrets.Values) (revealed string, err error) {
	revealed = replaceMarks(text, func(m mark) string {
		if m.kind == secretMark {
			return m.quoting.Quote(values[m.name])
		}
		if m.kind == characterMark {
			return string(m.character())
		}
		value, failure := r.valueOf(r.variables[m.name], values)
		err = cmp.Or(err, failure)
		return value
	})
	return revealed, err
}

// dollars fits a run of dollar signs, with the character after it.
var dollars = regexp.MustCompile(`\$+[^$]?`)

// forFlux returns text as a stage with substitution has to hold it, and calls use with each variable in it.
func forFlux(text string, use func(name string)) string {
	escaped := dollars.ReplaceAllStringFunc(text, func(run string) string {
		// Flux leaves a lone dollar alone, unless a brace follows, or a mark that will start with one more.
		if !strings.ContainsAny(run[1:], "${\x00") {
			return run
		}
		return strings.ReplaceAll(run, "$", "$$")
	})
	return replaceMarks(escaped, func(m mark) string {
		use(m.name)
		return "${" + m.name + "}"
	})
}
