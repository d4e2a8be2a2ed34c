// Package installers finds what a checkout may put into a cluster without Flux: by a script, a helmfile, Terraform,
// Ansible, Talos or anything else. The shapes are endless, so it parses none of them. It judges each file that no build
// reads by what is in it, and, but for one tool's settings, not by what it is called:
//
//   - An installer is a file that has a command or a setting that installs something. Whatever it names may be
//     installed, as may the manifests in the files and folders that it names.
//   - In any other file, only a line that gives a chart or the address of a manifest, or turns on an add-on, counts.
//   - A Secret, a ConfigMap, a Namespace or a CRD that lies apart from Flux's manifests may be applied by hand.
//
// Comments, the settings of dependency bots and Flux's own manifests install nothing. The commands in prose, and
// installers whose sources the checkout does not show, prove nothing either way. Each is a [Lead].
package installers

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/croft/croft/internal/fluxbuild"
)

// Evidence says what may be installed. The checkout is read when it is first asked.
type Evidence struct {
	scan    func() *scan
	leads   func() []*Lead
	signs   func() signs
	scripts func() []fluxbuild.Script
}

// In returns the evidence in a repository.
func In(repository *fluxbuild.Repository) *Evidence {
	e := &Evidence{scan: sync.OnceValue(func() *scan { return scanRepository(repository) })}
	e.leads = sync.OnceValue(func() []*Lead { return e.scan().findLeads() })
	e.signs = sync.OnceValue(func() signs { return e.scan().findSigns() })
	e.scripts = sync.OnceValue(repository.Scripts)
	return e
}

// Installs reports whether a project's CRDs may be installed.
func (e *Evidence) Installs(project Project) bool { return e.scan().installs(project) }

func (s *scan) installs(project Project) bool {
	return s.anyRelease && len(project.releases) > 0 || s.groups[project.group] || project.isAmong(s.projects)
}

// Makes reports whether an object may be made.
func (e *Evidence) Makes(id fluxbuild.ID) bool { return e.scan().makes(id) }

func (s *scan) makes(id fluxbuild.ID) bool {
	kind, _, _ := strings.Cut(id.Type, ".")
	if s.objects[object{kind, id.Name}] || kind == "Namespace" && s.anyNamespace {
		return true
	}
	name := normalize(id.Name)
	return slices.ContainsFunc(s.installers, func(i installer) bool {
		if kind == "Namespace" {
			return i.namespaces[name] || i.names[name] && i.mentions(kind)
		}
		return i.names[name] && i.mentions(kind)
	})
}

type object struct{ kind, name string }

// A wordSet holds words as [normalize] spells them.
type wordSet map[string]bool

// An installer is a file that installs something.
type installer struct {
	file     *file
	document document
	// namespaces holds the words that it gives as a namespace, and names all the others.
	names, namespaces wordSet
	// text is in lower case, without hyphens and underscores.
	text string
}

// shortKinds are kubectl's abbreviations.
var shortKinds = map[string]string{"Namespace": "ns", "ConfigMap": "cm", "ServiceAccount": "sa"}

func (i installer) mentions(kind string) bool {
	return strings.Contains(i.text, strings.ToLower(kind)) || i.names[shortKinds[kind]]
}

// A scan is what has been found in a checkout.
type scan struct {
	// projects holds the words that may name something that is installed.
	projects wordSet
	// groups and objects hold the API groups of CRDs, and the objects, whose manifests may be applied.
	groups     map[string]bool
	objects    map[object]bool
	installers []installer
	// anyNamespace is set if a script makes a namespace for each of some folders.
	anyNamespace bool
	// anyRelease is set if a script applies the CRDs of whatever releases it finds.
	anyRelease bool

	// own lists the checkout's files without what was downloaded, and unbuilt those of them that no build reads.
	own     []string
	unbuilt []*file

	checkout *fluxbuild.Checkout
	paths    func() *pathIndex
	files    map[string]*file
	// vague is set while a word is followed that fits many files and that no command installs, as where a helmfile
	// reads its values from any helmrelease.yaml. That applies none of their releases.
	vague bool
	// applied holds the files that have been followed, and whether that was only vaguely.
	applied map[string]bool
	// preparing holds the answers of [scan.onlyPrepares].
	preparing map[string]bool
}

// downloadFolders hold what package managers fetch, which is large and is not the repository's own.
var downloadFolders = []string{"node_modules", ".venv", ".terraform"}

// TrueCharts' clustertool installs these projects before Flux. The list is in the program, whose only sure trace in a
// checkout is the name of its settings.
const (
	clustertoolSettings = "clusterenv.yaml"
	clustertoolProjects = "cert-manager cilium cloudnative-pg kube-prometheus-stack longhorn metallb openebs " +
		"snapshot-controller volsync"
)

func newScan(checkout *fluxbuild.Checkout) *scan {
	return &scan{
		projects: wordSet{}, groups: map[string]bool{}, objects: map[object]bool{},
		checkout: checkout, files: map[string]*file{}, applied: map[string]bool{}, preparing: map[string]bool{},
	}
}

func scanRepository(repository *fluxbuild.Repository) *scan {
	s := newScan(repository.Checkout)
	own := slices.DeleteFunc(slices.Clone(repository.Files()), func(name string) bool {
		return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
			return slices.Contains(downloadFolders, part)
		})
	})
	s.own, s.paths = own, sync.OnceValue(func() *pathIndex { return indexPaths(own) })

	built, fluxFolders := map[string]bool{}, map[string]bool{}
	for _, cluster := range repository.Clusters {
		for _, k := range cluster.Kustomizations {
			for _, name := range k.Reads() {
				built[name] = true
			}
		}
	}
	markRenderedCharts(repository, own, built)
	for _, name := range own {
		if !built[name] {
			s.file(name).unbuilt = true
			s.unbuilt = append(s.unbuilt, s.file(name))
		}
		if built[name] || slices.ContainsFunc(s.file(name).documents, document.deploys) {
			fluxFolders[path.Dir(name)] = true
		}
	}
	for _, f := range s.unbuilt {
		if path.Base(f.name) == clustertoolSettings {
			s.projects.add(clustertoolProjects)
		}
		for _, d := range f.documents {
			s.addUnbuilt(f, d, fluxFolders[path.Dir(f.name)])
		}
	}
	return s
}

// markRenderedCharts counts as built the files of the charts in the checkout that have been rendered.
func markRenderedCharts(repository *fluxbuild.Repository, files []string, built map[string]bool) {
	folders := map[string]bool{}
	for _, cluster := range repository.Clusters {
		for _, o := range cluster.Objects {
			if o.Release == nil {
				continue
			}
			spec := o.Release.Get("spec", "chart", "spec")
			reference := o.Release.Refer("HelmChart."+fluxbuild.SourceGroup, o.Release.Get("spec", "chartRef"))
			if chart := cluster.Find(reference); chart != nil {
				spec = chart.Spec()
			}
			if spec.Get("sourceRef", "kind").Text() == "GitRepository" {
				folders[path.Join(".", spec.Get("chart").Text())] = true
			}
		}
	}
	for folder := range folders {
		for _, name := range files {
			for _, part := range []string{"templates", "crds", "charts"} {
				built[name] = built[name] || strings.HasPrefix(name, path.Join(folder, part)+"/")
			}
		}
	}
}

func (s *scan) file(name string) *file {
	if s.files[name] == nil {
		s.files[name] = readFile(s.checkout, name)
	}
	return s.files[name]
}

// appliedByHand are the kinds that people apply before Flux runs.
var appliedByHand = []string{"Secret", "ConfigMap", "Namespace", crdKind}

// addUnbuilt takes the evidence from a document that no build reads. Beside Flux's manifests, one of Kubernetes' own
// has been turned off or forgotten.
func (s *scan) addUnbuilt(f *file, d document, besideFlux bool) {
	switch {
	case d.isFlux():
	case slices.Contains(appliedByHand, d.kind):
		if !besideFlux {
			s.addManifest(d)
		}
	case d.installs():
		s.addInstaller(f, d)
	case containsAny(d.text, schemaConverters):
	default:
		s.addSources(d)
	}
}

func (s *scan) addManifest(d document) {
	if s.vague && d.deploys() {
		return
	}
	name := d.name()
	s.objects[object{d.kind, name}] = true
	// A CRD's name is its plural and its group.
	if _, group, ok := strings.Cut(name, "."); ok && d.kind == crdKind {
		s.groups[group] = true
	}
}

// addSources takes the lines that give a chart, a manifest or an add-on, and those below a key that lists such things.
func (s *scan) addSources(d document) {
	listIndent := -1
	for _, line := range d.lines() {
		indent := len(line) - len(strings.TrimLeft(line, " \t-"))
		if indent <= listIndent {
			listIndent = -1
		}
		if listIndent < 0 && startsSourceList(line) {
			listIndent = indent
		}
		if listIndent >= 0 || givesSource(line) && !onlyHandles(line) || addOnSwitch.fits(strings.ToLower(line)) {
			rest, _ := cutNamespaces(line)
			s.projects.add(rest)
		}
	}
}

func (s *scan) addInstaller(f *file, d document) {
	i := installer{file: f, document: d, names: wordSet{}, namespaces: wordSet{}}
	var text strings.Builder
	prepares := isTerraform(f.name) && s.onlyPrepares(path.Dir(f.name))
	if prepares {
		s.addSources(d)
	}
	var top string
	for _, line := range d.lines() {
		if !strings.HasPrefix(line, " ") && !strings.HasPrefix(line, "\t") {
			top = line
		}
		// The namespace that a manifest is in has to be there already.
		inMetadata := d.isManifest() && top == "metadata:"
		isOwnNamespace := inMetadata && strings.HasPrefix(strings.TrimSpace(line), "namespace:")
		if onlyLooks(line) || isOwnNamespace {
			continue
		}
		if strings.Contains(line, ` "`) {
			line = message.ReplaceAllString(line, "")
		}
		text.WriteString(line + "\n")
		rest, namespaces := cutNamespaces(s.followPaths(f, line, false))
		i.names.add(rest)
		i.namespaces.add(namespaces)
		if !installsNoProject(line) && !prepares {
			s.projects.add(rest)
		}
	}
	i.text = strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(text.String()))
	s.installers = append(s.installers, i)
	s.anyNamespace = s.anyNamespace || makesNamespacesOfFolders(text.String())
	s.anyRelease = s.anyRelease || appliesCRDsOfReleases(text.String())
	// The files of a Terraform module are one text.
	if isTerraform(f.name) {
		for _, name := range s.paths().folders[path.Dir(f.name)] {
			if isTerraform(name) {
				s.apply(name, false)
			}
		}
	}
}

// preparation fits the start of a Terraform block that brings no CRD.
var preparation = regexp.MustCompile(`^\s*resource\s+"kubernetes_` +
	`(?:namespace|service_account|secret|config_map|(?:cluster_)?role|storage_class|annotations|labels)`)

// onlyPrepares reports whether a folder is a Terraform module that makes namespaces, accounts and the like, and nothing
// else in a cluster. The projects that it names are those that it prepares for.
func (s *scan) onlyPrepares(folder string) bool {
	if answer, known := s.preparing[folder]; known {
		return answer
	}
	var found []string
	for _, name := range s.paths().folders[folder] {
		if !isTerraform(name) {
			continue
		}
		for _, d := range s.file(name).documents {
			found = append(found, slices.DeleteFunc(d.lines(), func(line string) bool { return !isAct(line) })...)
		}
	}
	doesMore := func(line string) bool { return !preparation.MatchString(line) }
	s.preparing[folder] = len(found) > 0 && !slices.ContainsFunc(found, doesMore)
	return s.preparing[folder]
}

func isTerraform(name string) bool {
	return slices.Contains([]string{".tf", ".tfvars", ".tofu"}, path.Ext(name))
}

// apply takes the evidence from a file that an installer names. Applying one of Flux's objects installs no chart before
// Flux runs, but an installer that singles out its file may read the chart's name from it.
func (s *scan) apply(name string, singledOut bool) {
	f := s.file(name)
	for _, d := range f.documents {
		if singledOut && d.isFlux() {
			s.addSources(d)
		}
	}
	if vaguely, done := s.applied[name]; done && (s.vague || !vaguely) {
		return
	}
	s.applied[name] = s.vague
	for _, d := range f.documents {
		switch {
		case d.isKustomization():
			s.addSources(d)
			s.followEntries(f, d)
		case d.isManifest():
			s.addManifest(d)
		default:
			s.addInstaller(f, d)
		}
	}
}

func (w wordSet) add(text string) {
	separates := func(r rune) bool {
		isAlphanumeric := r >= 'a' && r <= 'z' || r >= '0' && r <= '9'
		return !isAlphanumeric && r != '-' && r != '.'
	}
	for word := range strings.FieldsFuncSeq(normalize(text), separates) {
		if word = strings.Trim(word, "-."); word != "" {
			w[word] = true
		}
	}
}

// normalize makes CERT_MANAGER and cert-manager the same.
func normalize(text string) string { return strings.ReplaceAll(strings.ToLower(text), "_", "-") }
