package fluxbuild

import (
	"regexp"
	"slices"
	"strings"
)

const (
	remoteReason          = "it has remote entries, and croft uses no network"
	rewrittenPluginReason = "it patches a plugin's configuration, which may then name remote entries, " +
		"and croft uses no network"
)

var download = regexp.MustCompile(`(?i)^https?:`)

// remoteEntry fits whatever kustomize would download or clone.
var remoteEntry = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|https?:|[a-z][a-z0-9-]*@|github\.com[/:])`)

// standIn is a file that every build has, and that holds an unknown.
const standIn = mount + "/.croft-download"

// standInForDownloads lets a ConfigMap's generator run without the files that it would download.
func (r *recipe) standInForDownloads(l *layer) {
	l.spec.ConfigMapGenerator = slices.Clone(l.spec.ConfigMapGenerator)
	for i := range l.spec.ConfigMapGenerator {
		sources := &l.spec.ConfigMapGenerator[i].FileSources
		*sources = slices.Clone(*sources)
		for j, source := range *sources {
			if key, file := splitFileSource(source); strings.Contains(file, "://") {
				(*sources)[j], r.changed[l] = key+"="+standIn, true
				r.gaps = append(r.gaps, Gap{l.entry(file), remoteReason})
			}
		}
	}
}

// checkPlugins looks through the configuration of generators or transformers for what kustomize would download, which
// may stand in many a field.
func (r *recipe) checkPlugins(text Value) {
	documents, _ := text.Documents()
	for _, document := range documents {
		for _, field := range document.Strings("") {
			_, file := splitFileSource(field.Text())
			if download.MatchString(file) {
				r.gaps, r.unbuildable = append(r.gaps, Gap{field, remoteReason}), true
			}
			r.checkInline(field.Text(), func() Value { return field })
		}
	}
}

// rewrites reports whether a layer's objects may come out with a text that no file spells.
//
//nolint:staticcheck // Repositories still use the deprecated fields.
func (l *layer) rewrites() bool {
	s := l.spec
	patches := len(s.Patches) + len(s.PatchesJson6902) + len(s.PatchesStrategicMerge)
	return patches+len(s.Replacements)+len(s.Vars)+len(s.Transformers)+len(s.Generators) > 0
}
