package fluxbuild

import (
	"regexp"
	"strings"
	"sync"
)

// A rewording turns a part of kustomize's errors into what a person would write.
type rewording struct {
	pattern *regexp.Regexp
	with    string
}

// rewordings are applied in order, to an error on one line.
var rewordings = sync.OnceValue(func() []rewording {
	var all []rewording
	for _, pair := range [][2]string{
		// What kustomize adds for each folder that it passes through, and for trying a file as a folder.
		{`^.*(?:recursed (?:accumulation of|merging from) path|couldn't make target for path) '[^']*': `, ""},
		{`': must build at directory: .*$`, ""},
		{`accumulation err='|accumulating (?:resources|components): |invalid Kustomization: `, ""},
		{`(?:accumulating|merging) resources from '([^']*)'`, "$1"},
		{"trouble configuring builtin \\w+ with config: `.*`: ", ""},
		{`(?:merging from|loading) generator &?\{.*?\}: id `, "id "},
		{`error (?:unmarshaling JSON|converting YAML to JSON): |while decoding JSON: |json: `, ""},
		{`\[patch: ".*"\]`, "the patch"},
		// Objects, as Go, JSON and kustomize spell them.
		{`(?:id )?resid\.ResId\{.*?Kind:"([^"]*)".*?Name:"([^"]*)", Namespace:"([^"]*)"\}`, "$1 $3/$2"},
		{
			`\b([A-Z]\w*|\[noKind\])\.(?:v\w+|\[noVer\])\.(?:\[noGrp\]|[\w.-]+)/([^\s;,"']+)\.(\[noNs\]|[\w-]+)`,
			"$1 $3/$2",
		},
		{`var '\{(\S+) .*?\}'`, "var '$1'"},
		{`(?:\.v\w+|\.builtin)?\.\[no(?:Grp|Ver)\]|\[noName\]`, ""},
		{`\[noKind\]`, "any kind named"},
		{`(?:\[noNs\]| )/(artifact/)?`, " "},
		// What only repeats the rest.
		{`: no matches for Id .*$`, ""},
		{`(?:updating name reference in '[^']*' field of '[^']*'|visit traversal on path: \[.*\]): `, ""},
		{`^Failed to read kustomization file under \S+ | in target: .*$`, ""},
		{`Go struct field \w*\.([\w.]+) of type \S+`, "the field $1"},
		{`Go value of type \S+`, "what is expected here"},
		{`\bSequenceNode\b`, "a list"},
		{`\bMappingNode\b`, "a map"},
		{`\bScalarNode\b`, "a single value"},
		// Whatever else is a dump, which may also hold a Secret's data.
		{`(?: in object|:)? ?(?:node contents:|&?\[?\{["{]|&\{|\bmap\[|\w+\.\w+\{).*$`, ""},
		{`\S*internal\.config\.kubernetes\.io.*$`, ""},
	} {
		all = append(all, rewording{regexp.MustCompile(pair[0]), pair[1]})
	}
	return all
})

// lastCause returns the end of an error of kustomize's, in plain words.
func lastCause(err error) string {
	const limit = 400
	cause := strings.Join(strings.Fields(err.Error()), " ")
	for _, r := range rewordings() {
		cause = r.pattern.ReplaceAllString(cause, r.with)
	}
	// The error of a component is quoted as a whole.
	cause = strings.ReplaceAll(strings.ReplaceAll(cause, mount+"/", ""), `\"`, `"`)
	if strings.Count(cause, `"`)%2 == 1 {
		cause = strings.TrimRight(cause, `"\`)
	}
	cause = strings.TrimRight(strings.Join(strings.Fields(cause), " "), ":,;")
	if len(cause) > limit {
		cause = strings.ToValidUTF8(cause[:limit/2]+" … "+cause[len(cause)-limit/2:], "")
	}
	return cause
}
