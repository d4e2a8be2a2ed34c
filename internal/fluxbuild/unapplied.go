package fluxbuild

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Unapplied holds the manifests of one project's objects that are in the checkout, and that one cluster does not read.
type Unapplied struct {
	repository *Repository
	cluster    *Cluster
	// used has the files that the cluster reads, and the folders above them.
	used map[string]bool
	// manifests has the objects of the other files, by type and name.
	manifests map[ID][]manifest
	files     []string
}

type manifest struct{ file, namespace string }

// UnappliedBy reads every YAML file, so ask only before a finding. It keeps those that have some part of an API
// group's name.
func (r *Repository) UnappliedBy(c *Cluster, group string) *Unapplied {
	u := &Unapplied{repository: r, cluster: c, used: map[string]bool{".": true}, manifests: map[ID][]manifest{}}
	for _, k := range c.Kustomizations {
		for _, name := range k.Reads() {
			for ; !u.used[name]; name = path.Dir(name) {
				u.used[name] = true
			}
		}
	}
	for _, file := range r.files {
		if u.used[file] || !IsYAML(file) || !strings.Contains(r.Head(file, scriptLimit), group) {
			continue
		}
		u.files = append(u.files, file)
		documents, _ := r.Documents(file)
		for _, document := range documents {
			o := newObject(document.data, "")
			key := ID{Type: o.Type, Name: o.Name}
			u.manifests[key] = append(u.manifests[key], manifest{file, o.Namespace})
		}
	}
	return u
}

// Find returns a file that has an object, and the topmost folder above it of which the cluster reads nothing. That is
// the file itself if its neighbours are read. Both are empty if there is no such file.
func (u *Unapplied) Find(id ID) (file, top string) {
	for _, m := range u.manifests[ID{Type: id.Type, Name: id.Name}] {
		if m.namespace != "" && m.namespace != id.Namespace {
			continue
		}
		above := m.file
		for !u.used[path.Dir(above)] {
			above = path.Dir(above)
		}
		// The copy that lies deepest among the cluster's own files is the one that was meant.
		if top == "" || strings.Count(above, "/") > strings.Count(top, "/") {
			file, top = m.file, above
		}
	}
	return file, top
}

// Apart returns a file that has an object in its very namespace, in a top folder that is not put aside and of which no
// cluster reads anything. It returns "" if there is none.
func (u *Unapplied) Apart(id ID) string {
	for _, m := range u.manifests[ID{Type: id.Type, Name: id.Name}] {
		top, _, _ := strings.Cut(m.file, "/")
		isPutAside := isAside(m.file) || slices.Contains(auxiliaryFolders, top)
		if m.namespace == id.Namespace && !isPutAside && !u.repository.isReadIn(top) {
			return m.file
		}
	}
	return ""
}

func (r *Repository) isReadIn(folder string) bool {
	for file := range r.filesRead() {
		if within(file, folder) {
			return true
		}
	}
	return false
}

// SecondRoot says why what [Unapplied.Find] gave may be applied by a root that was not found.
func (u *Unapplied) SecondRoot(file, top string) Doubt {
	r := u.repository
	read := r.filesRead()
	if read[file] {
		return Doubt{} // it is another cluster's
	}
	because := func(sign string) Doubt {
		doubt := Unless("a second root applies it (%s)", sign)
		doubt.Fix = "If it has a root of its own, give --entry for each root."
		return doubt
	}
	for _, other := range u.files {
		for _, e := range r.entriesIn(other) {
			if folder := cleanPath(e.path); !read[other] && within(file, folder) && within(folder, top) {
				return because(other + ", which was not reached, names it")
			}
		}
	}
	applies := regexp.MustCompile(`(?i)(?:--path|\bapply)\b.*\b` + regexp.QuoteMeta(top) + `(?:[^\w-]|$)`)
	for _, other := range r.files {
		extension := path.Ext(other)
		mayInstruct := !read[other] && (extension == ".md" || slices.Contains(scriptExtensions, extension))
		if !mayInstruct {
			continue
		}
		if text := r.Head(other, scriptLimit); strings.Contains(text, top) && applies.MatchString(text) {
			return because(other + " has a command for it")
		}
	}
	return Doubt{}
}
