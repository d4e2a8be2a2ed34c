package installers

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// maxRead is how much of a file is read. What is larger is data, or a bundle whose start tells whose it is.
const maxRead = 256 << 10

// maxLine is the length past which a line is data.
const maxLine = 4 << 10

const crdKind = "CustomResourceDefinition"

// A file is one of the checkout's. It has no documents if it can install nothing.
type file struct {
	name      string
	documents []document
	// unbuilt is set if no build reads it, and isProse if it is written for people.
	unbuilt, isProse bool
}

// A document is one of YAML's, or the whole of any other file. It is not parsed, since it may be a template.
type document struct {
	text string
	// apiVersion and kind are set for a manifest.
	apiVersion, kind string
}

var (
	proseExtensions   = strings.Fields(".md .markdown .mdx .mdc .qmd .rst .adoc")
	pictureExtensions = strings.Fields(".html .svg .drawio .excalidraw")
	hereDocument      = regexp.MustCompile(`<<-?\s*["']?[A-Z]`)
	// botSettings are keys that only Renovate and Dependabot have.
	botSettings = strings.Fields(`docs.renovatebot.com packageRules customManagers regexManagers ignoreDeps
		package-ecosystem`)
)

func readFile(checkout *fluxbuild.Checkout, name string) *file {
	extension := strings.ToLower(path.Ext(name))
	f := &file{name: name, isProse: slices.Contains(proseExtensions, extension)}
	if f.isProse || slices.Contains(pictureExtensions, extension) {
		return f
	}
	text := strings.ReplaceAll(checkout.Head(name, maxRead), "\r\n", "\n")
	// A script may print Markdown, or hold manifests.
	beforeManifests, _, hasManifests := strings.Cut("\n"+text, "\napiVersion:")
	if strings.HasPrefix(text, "#!") || hasManifests && hereDocument.MatchString(beforeManifests) {
		f.documents = []document{{text: text}}
		return f
	}
	f.isProse = strings.Contains(text, "\n```")
	isForBot := containsAny(text, botSettings) && !(document{text: text}).installs()
	if f.isProse || isForBot {
		return f
	}
	for part := range strings.SplitSeq(text, "\n---") {
		f.documents = append(f.documents, newDocument(part))
	}
	return f
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

var (
	// flowStart fits a manifest in JSON, or in YAML's braces.
	flowStart = regexp.MustCompile(`^\s*\{\s*"?(?:apiVersion|kind)"?:`)
	flowField = regexp.MustCompile(`\b(apiVersion|kind|name)"?:\s*["']?([\w./-]+)`)
)

func newDocument(text string) document {
	d := document{text: text}
	if flowStart.MatchString(text) {
		d.apiVersion, d.kind = d.firstInFlow("apiVersion"), d.firstInFlow("kind")
		return d
	}
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line, "apiVersion:"); ok {
			d.apiVersion = scalar(value)
		} else if value, ok := strings.CutPrefix(line, "kind:"); ok {
			d.kind = scalar(value)
		}
		if d.isManifest() {
			break
		}
	}
	return d
}

func (d document) firstInFlow(key string) string {
	const enough = 8
	for _, match := range flowField.FindAllStringSubmatch(d.text, enough) {
		if match[1] == key {
			return match[2]
		}
	}
	return ""
}

func scalar(value string) string {
	value, _, _ = strings.Cut(value, " #")
	return strings.Trim(value, " \t\n\"'")
}

var metadataName = regexp.MustCompile(`\bmetadata"?:\s*\{(?:[^{}]|\{[^{}]*\})*?[\s,"]?\bname"?:\s*["']?([\w.-]+)`)

// name returns the name of a manifest, or "".
func (d document) name() string {
	inMetadata, indent := false, 0
	for line := range strings.Lines(d.text) {
		content := strings.TrimLeft(line, " ")
		switch depth := len(line) - len(content); {
		case strings.TrimSpace(content) == "" || content[0] == '#':
		case depth == 0:
			inMetadata = strings.HasPrefix(line, "metadata:") && scalar(line) == "metadata:"
		case inMetadata && (indent == 0 || depth == indent):
			indent = depth
			if value, ok := strings.CutPrefix(content, "name:"); ok {
				return scalar(value)
			}
		}
	}
	if match := metadataName.FindStringSubmatch(d.text); match != nil {
		return match[1]
	}
	return ""
}

func (d document) isManifest() bool { return d.apiVersion != "" && d.kind != "" }

func (d document) isFlux() bool {
	return strings.Contains(d.apiVersion, ".fluxcd.io/") || strings.HasPrefix(d.apiVersion, "fluxcd.")
}

// deploys reports whether a document is one of Flux's releases or Kustomizations.
func (d document) deploys() bool {
	return d.isFlux() && (d.kind == "HelmRelease" || d.kind == "Kustomization")
}

func (d document) isKustomization() bool {
	listsResources := d.kind == "" && strings.Contains("\n"+d.text, "\nresources:")
	return strings.HasPrefix(d.apiVersion, "kustomize.config.k8s.io/") || listsResources
}

// installingGroups are the API groups of the objects with which other programs than Flux install things.
var installingGroups = strings.Fields(`helm.cattle.io/ k0sproject.io/ argoproj.io/ cluster.x-k8s.io/ kops.k8s.io/
	eksctl.io/ kubeone.k8c.io/ k3d.io/`)

// installs reports whether a document has a command or a setting that installs something.
func (d document) installs() bool {
	if d.isManifest() {
		return containsAny(d.apiVersion, installingGroups)
	}
	return slices.ContainsFunc(d.lines(), isAct)
}

// lines returns the lines that are not empty, without comments. One that ends in a backslash is joined to the next.
func (d document) lines() []string {
	var lines []string
	for line := range strings.SplitSeq(strings.ReplaceAll(d.text, "\\\n", " "), "\n") {
		content := strings.TrimSpace(line)
		isComment := strings.HasPrefix(content, "#") || strings.HasPrefix(content, "//")
		if content != "" && !isComment && len(line) <= maxLine {
			line, _, _ = strings.Cut(line, " # ")
			lines = append(lines, strings.TrimRight(line, " \t"))
		}
	}
	return lines
}
