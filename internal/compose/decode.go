package compose

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/override"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
)

// decodedKeys are merged, validated and parsed by compose-go's loader. Variables, ports and mounts are read one at a
// time instead, so that each keeps its line. What croft does not carry is not validated, and so cannot stop an import.
var decodedKeys = strings.Fields(`image command entrypoint user working_dir container_name hostname healthcheck
	depends_on restart profiles expose links network_mode cap_add devices group_add shm_size mem_limit cpus deploy scale
	tmpfs configs secrets volumes_from`)

// keysWithMarks may hold a variable that has no value. In any other, it would not be a valid number or word.
var keysWithMarks = strings.Fields("image command entrypoint user container_name hostname")

func (im *importer) decode(ctx context.Context, c *container) error {
	omitted := map[*node]bool{}
	for _, l := range c.layers {
		for _, key := range decodedKeys {
			if !slices.Contains(keysWithMarks, key) {
				c.omitBlanks(key, l.get(key), omitted)
			}
		}
	}
	var err error
	if c.config, err = decodeKeys(ctx, c.definition, decodedKeys, omitted); err == nil {
		return nil
	}
	// compose-go names no line.
	for _, key := range decodedKeys {
		if _, err := decodeKeys(ctx, c.definition, []string{key}, omitted); err != nil {
			return c.mistakeIn(key, err)
		}
	}
	return c.at.errorf("%s: %s", shortened(c.name), shortened(complaint(err)))
}

// omitBlanks finds the scalars of a key that are empty, or lack a variable.
func (c *container) omitBlanks(key string, n *node, omitted map[*node]bool) {
	if n.isNull() || key == "healthcheck" && n.key == "test" {
		return
	}
	if hasMark(n.text) && key != "restart" {
		c.flag(n.at, "%s: %s is left out, since it lacks a variable's value", key, shortened(n.text))
	}
	omitted[n] = n.children == nil && (n.text == "" || hasMark(n.text))
	for _, child := range n.children {
		c.omitBlanks(key, child, omitted)
	}
}

func decodeKeys(
	ctx context.Context, d *definition, keys []string, omitted map[*node]bool,
) (config types.ServiceConfig, err error) {
	defer func() {
		// compose-go asserts types in places, before it has validated them.
		if recover() != nil {
			err = errors.New("this is not a form that Compose takes")
		}
	}()
	merged := map[string]any{}
	for _, l := range d.layers {
		own := map[string]any{}
		for _, key := range keys {
			if n := l.get(key); !n.isNull() && !omitted[n] {
				own[key] = n.plain(func(n *node) bool { return omitted[n] })
			}
		}
		if merged, err = override.ExtendService(merged, own); err != nil {
			return config, err
		}
	}
	file := types.ConfigFile{Config: map[string]any{"services": map[string]any{"x": merged}}}
	details := types.ConfigDetails{WorkingDir: "/", ConfigFiles: []types.ConfigFile{file}}
	loaded, err := loader.LoadWithContext(ctx, details, func(o *loader.Options) {
		o.SetProjectName("x", true)
		o.Profiles = []string{"*"}
		// Each of these would read files or the environment.
		o.SkipInclude, o.SkipExtends, o.SkipResolveEnvironment, o.SkipResolveLabels = true, true, true, true
		o.ResolvePaths, o.SkipNormalization, o.SkipConsistencyCheck = false, true, true
		// The variables are filled in already, and this step also casts text to numbers and switches.
		o.Interpolate.Substitute = func(text string, _ template.Mapping) (string, error) { return text, nil }
	})
	if err != nil {
		return config, err
	}
	return loaded.Services["x"], nil
}

var complaintPreamble = regexp.MustCompile(
	`(?s)^validating : |^decoding failed.*?\n\n|error while interpolating |'?services(\.x|\[x\])\.?`)

// complaintPath matches the keys with which a complaint starts.
var complaintPath = regexp.MustCompile(`^([\w.\[\]-]+)'?:? *`)

// mistakeIn places one of compose-go's errors at the innermost key that it names.
func (c *container) mistakeIn(key string, err error) error {
	keys, message := []string{key}, complaint(err)
	if key == "command" || key == "entrypoint" {
		// An error about a command may quote it.
		message = "expected a list of words, or one line whose quotes and brackets are closed"
	} else if match := complaintPath.FindStringSubmatch(message); match != nil && strings.HasPrefix(match[1], key) {
		keys = strings.FieldsFunc(match[1], func(r rune) bool { return strings.ContainsRune(".[]", r) })
		message = strings.TrimPrefix(message[len(match[0]):], "time: ")
	}
	written := keys
	for len(written) > 1 && c.last(written...) == nil {
		written = written[:len(written)-1]
	}
	return c.placeOf(written...).errorf("%s.%s: %s", shortened(c.name), strings.Join(keys, "."), shortened(message))
}

// complaint shortens one of compose-go's errors.
func complaint(err error) string {
	message := strings.TrimLeft(complaintPreamble.ReplaceAllString(err.Error(), ""), "'.: ")
	message, _, _ = strings.Cut(message, " map[")
	return strings.Map(func(r rune) rune {
		if isMark(r) {
			return '?'
		}
		return r
	}, message)
}
