package spec

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/suggest"
)

var (
	decimal = regexp.MustCompile(`^(0|[1-9][0-9]*)$`)
	// otherNumber matches such spellings as 0755, 0x50, 8_080, 1.0 and 1e3, on which versions of YAML disagree.
	otherNumber = regexp.MustCompile(`^\+?[0-9][0-9_.,]*(e[0-9]+)?$|^0[xob]`)
	duration    = regexp.MustCompile(`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`)
)

// fillScalar reads a value from its text as typed. What YAML would make of 1.10, 0755 or yes plays no part.
func (d *decoder) fillScalar(sh *shape, n *yaml.Node, at Path, out reflect.Value) {
	var value any
	var err error
	switch sh.kind {
	case numberKind:
		value, err = readNumber(sh, n.Value)
	case accountKind:
		value, err = readAccount(sh, n.Value)
	case boolKind:
		value, err = readBool(sh, n.Value)
	case durationKind:
		value, err = readDuration(sh, n.Value)
	default:
		d.noteOrigin(n, at)
		value, err = d.readText(sh, n.Value, at)
	}
	if err != nil {
		d.fail(at, "%v", err)
		return
	}
	out.Set(reflect.ValueOf(value).Convert(out.Type()))
}

func expected(sh *shape) error { return errors.New("expected " + sh.what()) }

func readNumber(sh *shape, text string) (int64, error) {
	if sh.kind == accountKind && text == "root" {
		return 0, nil
	}
	if !decimal.MatchString(text) {
		if otherNumber.MatchString(text) {
			return 0, fmt.Errorf("%w, in plain digits with no leading zero", expected(sh))
		}
		return 0, expected(sh)
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < sh.min || n > sh.max {
		return 0, expected(sh)
	}
	return n, nil
}

func readAccount(sh *shape, text string) (Account, error) {
	user, group, hasGroup := strings.Cut(text, ":")
	if !hasGroup {
		group = user
	}
	uid, userErr := readNumber(sh, user)
	gid, groupErr := readNumber(sh, group)
	return Account{uid, gid}, cmp.Or(userErr, groupErr)
}

func readBool(sh *shape, text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true":
		return true, nil
	case "false":
		return false, nil
	case "yes", "y", "on", "1":
		return false, fmt.Errorf("write true instead of %s", text)
	case "no", "n", "off", "0":
		return false, fmt.Errorf("write false instead of %s", text)
	}
	return false, expected(sh)
}

// plainNumber matches the spellings that come out of JSON as they went in, and the one of an octal number that cannot
// be a slip.
var plainNumber = regexp.MustCompile(`^(0|-?[1-9][0-9]{0,14}|-?(0|[1-9][0-9]{0,7})\.[0-9]{0,6}[1-9]|0o[0-7]+)$`)

// ambiguity says why a value that keeps YAML's types may not reach its reader as it was meant, if it may not.
func ambiguity(n *yaml.Node) string {
	if n.Kind != yaml.ScalarNode || n.Style != 0 {
		return ""
	}
	if slices.Contains([]string{"yes", "y", "on", "no", "n", "off"}, strings.ToLower(n.Value)) {
		return "is a switch to some readers of YAML and text to others; write true or false, or put it in quotes"
	}
	if (n.Tag == "!!int" || n.Tag == "!!float") && !plainNumber.MatchString(n.Value) {
		return "would be respelled as a number, as 1.10 is to 1.1 and 0755 to 493; " +
			"put text in quotes, and write a number as 1.1, 493 or 0o755"
	}
	return ""
}

func readDuration(sh *shape, text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < time.Second || !duration.MatchString(text) {
		return 0, expected(sh)
	}
	return d, nil
}

func (d *decoder) readText(sh *shape, text string, at Path) (string, error) {
	switch {
	case strings.ContainsRune(text, 0):
		return "", errors.New("holds a NUL character, which no program can be given")
	case sh.scope != nil:
		return d.readReferring(sh, plan.Text(text), at)
	case looksReferring(text):
		return "", errors.New("takes no references")
	case len(sh.choices) > 0 && !slices.Contains(sh.choices, text):
		meant, _ := suggest.Closest(text, sh.choices)
		return "", fmt.Errorf("%w%s", expected(sh), didYouMean(meant))
	case sh.form != nil:
		return sh.form.read(text)
	case sh.filled && strings.TrimSpace(text) == "":
		return "", errors.New("must not be empty")
	}
	return text, nil
}

// readReferring reads a plan.Text.
func (d *decoder) readReferring(sh *shape, text plan.Text, at Path) (string, error) {
	if !checkReferences(d.ledger, sh.scope, text, at) {
		return string(text), nil
	}
	references := text.References()
	switch {
	case sh.scope == scopes["credential"] && !isOneReference(text):
		return "", errCredential
	case sh.scope == scopes["whole"] && len(references) > 0 && !isOneReference(text):
		return "", errors.New("is either written out or one ((secret.NAME)), not a mix")
	case sh.form == nil:
		return string(text), nil
	case len(references) == 0:
		return sh.form.read(string(text))
	}
	if example, ok := sample(text); ok {
		if _, err := sh.form.read(example); err != nil {
			return "", err
		}
	}
	return string(text), nil
}

var errCredential = errors.New(
	`must not be in the clear; write ((secret.NAME)) and give the value to "croft secrets set NAME"`)

// didYouMean returns the tail of a message that offers a correction, if there is one.
func didYouMean(meant string) string {
	if meant == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", meant)
}
