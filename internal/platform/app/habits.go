package app

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/spec"
)

// These warnings are for what is valid here, and means something else in a compose file.

func (w warner) ofComposeHabits(s *spec.Spec, m spec.Member) {
	if len(m.Command) == 1 && commandLine.MatchString(string(m.Command[0])) {
		w.warn(append(m.At, "command"), "is one word with a space, which no shell splits; make each word an item")
	}
	for _, name := range slices.Sorted(maps.Keys(m.Volumes)) {
		volume, at := m.Volumes[name], slices.Concat(m.At, spec.Path{"volumes", name})
		if strings.HasSuffix(volume.Path, ":ro") {
			w.warn(at, `has a path that ends in ":ro", and is writable; write readOnly: true`)
		}
		if _, isFolderName := s.Folders[name]; isFolderName && volume.Size != "" {
			w.warn(at, "is a volume of the app's own, and not the folder of that name; "+
				"to mount that, add folder: %s, or else give the volume another name", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Env)) {
		value, at := string(m.Env[name]), slices.Concat(m.At, spec.Path{"env", name})
		if match := interpolatedSecret.FindStringSubmatch(value); match != nil {
			w.warn(at, "arrives as typed, since croft reads no variable of yours; write ((secret.%s))", match[1])
		}
		w.ofUnreachableHost(s, at, hostIn(name, value))
	}
}

var (
	commandLine        = regexp.MustCompile(`^[^/].* | -`)
	interpolatedSecret = regexp.MustCompile(`^\$\{(\w*(?:PASS|SECRET|KEY|TOKEN)\w*)(?::?[-?][^}]*)?\}$`)
	bareHostAndPort    = regexp.MustCompile(`(?:^|//|@)([a-z][a-z0-9-]*):[0-9]{2,5}(?:$|[/?])`)
)

// hostIn returns the name without a dot that a variable gives as a host, if it gives one.
func hostIn(variable, value string) string {
	if match := bareHostAndPort.FindStringSubmatch(value); match != nil {
		return match[1]
	}
	if strings.HasSuffix(variable, "_HOST") || strings.HasSuffix(variable, "_HOSTNAME") {
		return value
	}
	return ""
}

func (w warner) ofUnreachableHost(s *spec.Spec, at spec.Path, host string) {
	service, isService := s.Apps[w.name].Services[host]
	_, isApp := s.Apps[host]
	switch {
	case isService && service.Port == 0 && len(service.Ports) == 0:
		w.warn(at, "names the service %s, which answers only once it has a port; give it one", host)
	case !isService && isApp && host != w.name:
		w.warn(at, "names the app %s, whose bare name means nothing here; write ((apps.%[1]s.host))", host)
	}
}
