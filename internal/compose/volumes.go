package compose

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// A volume is the same in every container that mounts it.
type volume struct {
	// source tells it from others, as a path does: that of a folder, or the name and subpath of a named volume.
	source string
	// hint is what to name it after.
	hint, name string
	// host is the machine's path that the user may turn on, and hostType what that is, if it is no folder.
	host, hostType string
	// isOff is set if nothing but that path would be of use, so that the whole mount is commented out.
	isOff               bool
	isScratch, isDumped bool
	// folder is where its data is now, if it has some.
	folder string
}

// namedVolume starts the source of one.
const namedVolume = "volume:"

func (im *importer) volumeOf(source, hint string) *volume {
	if im.volumes[source] == nil {
		im.volumes[source] = &volume{source: source, hint: hint}
	}
	return im.volumes[source]
}

func sharesVolume(a, b *container) bool {
	return slices.ContainsFunc(a.mounts, func(m *mount) bool {
		return !m.isOff && slices.ContainsFunc(b.mounts, func(other *mount) bool { return other.volume == m.volume })
	})
}

// settleVolumes names them, and reports those that were parts of one another. A named one keeps a name that will do.
func (im *importer) settleVolumes() {
	taken := map[string]bool{}
	first := map[*volume]*mount{}
	for _, c := range im.inOrder() {
		for _, m := range c.mounts {
			first[m.volume] = cmp.Or(first[m.volume], m)
			name, isNamed := strings.CutPrefix(m.source, namedVolume)
			if isNamed && name == label(name, maxVolumeName) {
				m.name, taken[name] = name, true
			}
		}
	}
	for _, c := range im.inOrder() {
		for _, m := range c.mounts {
			if m.name != "" {
				continue
			}
			hint := im.volumeName(m)
			if c != im.web && hasWord("data config storage cache", hint) {
				hint = label(c.newName+"-"+hint, maxVolumeName)
			}
			m.name = unique(func(name string) bool { return taken[name] }, "-", hint,
				label(path.Base(m.path), maxVolumeName), hint)
			taken[m.name] = true
		}
	}
	for _, c := range im.containers {
		for _, m := range c.mounts {
			im.flagOverlap(c, m, first)
		}
	}
}

func (im *importer) volumeName(m *mount) string {
	name := label(m.hint, 2*maxVolumeName)
	name = strings.TrimSuffix(strings.TrimPrefix(name, im.name+"-"), "-volume")
	for _, other := range []string{path.Base(m.path), path.Base(path.Dir(m.path))} {
		if name == "" || name == im.name {
			name = label(other, maxVolumeName)
		}
	}
	return cmp.Or(label(name, maxVolumeName), "data")
}

func (im *importer) flagOverlap(c *container, inner *mount, first map[*volume]*mount) {
	for source := path.Dir(inner.source); len(source) > 1; source = path.Dir(source) {
		outer := first[im.volumes[source]]
		if outer == nil || outer.isOff || outer.host != "" {
			continue
		}
		// Where both are mounted as they lie, nothing has changed.
		sameWay := outer.path + strings.TrimPrefix(inner.source, source)
		if inner.path != sameWay || !slices.Contains(c.mounts, outer) {
			c.flag(inner.at, "the volume %s was a part of %s, and is now apart from it", inner.name, outer.name)
		}
		return
	}
}

func (im *importer) data() (data []Data) {
	if im.hasDatabase {
		data = append(data, Data{})
	}
	folders := map[string]string{}
	for _, c := range im.inOrder() {
		if c.load != nil && c != im.web {
			data = append(data, Data{Service: c.newName})
		}
		for _, m := range c.mounts {
			if !m.isOff && !m.isScratch && !m.isDumped {
				folders[m.name] = im.displayed(cmp.Or(m.folder, m.host))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		data = append(data, Data{Volume: name, Folder: folders[name]})
	}
	return data
}
