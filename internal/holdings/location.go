// Package holdings says which component holds which data, what an edit of croft.yaml would part from its owner, and
// what to do about data that is lost. Each target keeps a [Record] of its own, and both judge it here. It does no I/O.
package holdings

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// A Location says what data one component, remote or shared folder has, and where.
type Location struct {
	Component string `yaml:"component" json:"component"`
	// Node is empty on a target that has none.
	Node string `yaml:"node" json:"-"`
	// Source is an image's repository, a chart or a folder of manifests. For a remote it is a digest of its place.
	Source string `yaml:"source" json:"-"`
	// Volumes holds the path at which each volume is mounted, by its [Volume.Key].
	Volumes  map[string]string `yaml:"volumes" json:"volumes,omitempty"`
	Database string            `yaml:"database" json:"database,omitempty"`
	// Locale is what the database was made with, where the target cannot ask. It is empty if it was given none.
	Locale string `yaml:"locale" json:"-"`
	// Keys is set for a remote only, and is a digest of what its files are encrypted with.
	Keys string `yaml:"keys" json:"-"`

	// The rest is known of the present croft.yaml only, and is not recorded.

	// App marks one of the user's apps.
	App bool `yaml:"-" json:"-"`
	// HasKeys is set for an app that has a ((random.NAME)) value, with which it may encrypt its data.
	HasKeys bool `yaml:"-" json:"-"`
	// Absent is set for a component that croft.yaml keeps from running on this target.
	Absent bool `yaml:"-" json:"-"`
	// NoData lists the volumes that are a file or a socket of the node. An older record may have them as folders.
	NoData []Volume `yaml:"-" json:"-"`
}

// HasData reports whether anything is kept there.
func (l Location) HasData() bool { return len(l.Volumes) > 0 || l.Database != "" || l.IsRemote() }

// IsRemote reports whether the location is a remote's, and not a component's.
func (l Location) IsRemote() bool { return l.Keys != "" }

// VolumeKeys lists the keys of Volumes in order.
func (l Location) VolumeKeys() []string { return slices.Sorted(maps.Keys(l.Volumes)) }

// Describe names the data, as in "volume files on node core and database wiki in PostgreSQL".
func (l Location) Describe() string {
	var parts []string
	if keys := l.VolumeKeys(); len(keys) > 0 {
		volumes := "volume " + keys[0]
		if l.IsFolder() {
			volumes = "folder " + strings.Join(keys, ", ")
		} else if len(keys) > 1 {
			volumes = "volumes " + strings.Join(keys, ", ")
		}
		if l.Node != "" {
			volumes += " on node " + l.Node
		}
		parts = append(parts, volumes)
	}
	if l.Database != "" {
		parts = append(parts, "database "+l.Database+" in PostgreSQL")
	}
	if l.IsRemote() {
		parts = append(parts, "the files on the remote")
	}
	return prose.OneLine(prose.List(parts))
}

// Without returns the data of l that other does not hold. It does not compare their nodes.
func (l Location) Without(other Location) Location {
	l = l.withoutVolumes(func(v Volume) bool {
		return other.holdsVolume(v) || slices.ContainsFunc(other.NoData, v.isSame)
	})
	if l.Database == other.Database {
		l.Database, l.Locale = "", ""
	}
	if other.IsRemote() {
		l.Keys = ""
	}
	return l
}

// WithoutAny returns the data of l that none of its component's locations among others holds.
func (l Location) WithoutAny(others []Location) Location {
	for _, other := range Of(others, l.Component) {
		l = l.Without(other)
	}
	return l
}

// MarkKeys sets HasKeys in the locations of a plan, and returns them.
func MarkKeys(locations []Location, p *plan.Plan) []Location {
	secrets := p.Secrets()
	for i, l := range locations {
		prefix := "random/" + l.Component + "/"
		isItsKey := func(secret plan.Secret) bool { return strings.HasPrefix(secret.Name, prefix) }
		locations[i].HasKeys = l.App && slices.ContainsFunc(secrets, isItsKey)
	}
	return locations
}

func (l Location) holdsVolume(volume Volume) bool {
	return slices.ContainsFunc(l.VolumeKeys(), func(key string) bool { return ParseVolume(key).isSame(volume) })
}

// A VolumeKind says where a volume's files are.
type VolumeKind int

// The kinds of volume.
const (
	// Own is a folder that the target has made for the volume.
	Own VolumeKind = iota
	// OnHost is a folder of the node that is the user's.
	OnHost
	// OnRemote is a folder of a remote.
	OnRemote
	// RemoteRoots stands for the remotes that the file manager shows. It has no files of its own.
	RemoteRoots
	// Packaged stands for whatever volumes a chart or manifests make.
	Packaged
	// OnExport is an NFS export.
	OnExport
	// Shared is an app's mount of a shared folder, which has a [Location] of its own.
	Shared
)

// A Volume is what the record knows of one.
type Volume struct {
	Name string
	Kind VolumeKind
	// Place is the name of the remote or of the shared folder, the export, or the path of the node's folder. An older
	// record does not have that path.
	Place string
}

const (
	remoteRootsKey = "(the roots of the remotes)"
	packagedKey    = "(any that its chart or manifests make)"
	unknownFolder  = " (a folder of the node)"
)

var (
	onHostKey   = regexp.MustCompile(`(?s)^(\S+) \(the node's folder (.*)\)$`)
	onRemoteKey = regexp.MustCompile(`^(\S+) \(on the remote (\S+), and in a cache\)$`)
	onExportKey = regexp.MustCompile(`(?s)^(\S+) \(the NFS export (.*)\)$`)
	sharedKey   = regexp.MustCompile(`^(\S+) \(the shared folder (\S+)\)$`)
)

// Key is how both the record and messages name the volume. Stored records have these forms, so none may change.
func (v Volume) Key() string {
	switch {
	case v.Kind == OnHost && v.Place == "":
		return v.Name + unknownFolder
	case v.Kind == OnHost:
		return fmt.Sprintf("%s (the node's folder %s)", v.Name, v.Place)
	case v.Kind == OnRemote:
		return fmt.Sprintf("%s (on the remote %s, and in a cache)", v.Name, v.Place)
	case v.Kind == OnExport:
		return fmt.Sprintf("%s (the NFS export %s)", v.Name, v.Place)
	case v.Kind == Shared:
		return fmt.Sprintf("%s (the shared folder %s)", v.Name, v.Place)
	case v.Kind == RemoteRoots:
		return remoteRootsKey
	case v.Kind == Packaged:
		return packagedKey
	}
	return v.Name
}

// ParseVolume is the inverse of [Volume.Key].
func ParseVolume(key string) Volume {
	if match := onHostKey.FindStringSubmatch(key); match != nil {
		return Volume{Name: match[1], Kind: OnHost, Place: match[2]}
	}
	if match := onRemoteKey.FindStringSubmatch(key); match != nil {
		return Volume{Name: match[1], Kind: OnRemote, Place: match[2]}
	}
	if match := onExportKey.FindStringSubmatch(key); match != nil {
		return Volume{Name: match[1], Kind: OnExport, Place: match[2]}
	}
	if match := sharedKey.FindStringSubmatch(key); match != nil {
		return Volume{Name: match[1], Kind: Shared, Place: match[2]}
	}
	if name, found := strings.CutSuffix(key, unknownFolder); found {
		return Volume{Name: name, Kind: OnHost}
	}
	switch key {
	case remoteRootsKey:
		return Volume{Kind: RemoteRoots}
	case packagedKey:
		return Volume{Kind: Packaged}
	}
	return Volume{Name: key}
}

// isSame reports whether two volumes of one component have the same files. A place outside the platform has, under
// any name.
func (v Volume) isSame(other Volume) bool {
	isOutside := v.Kind == OnHost || v.Kind == OnExport || v.Kind == Shared
	switch {
	case !isOutside || v.Kind != other.Kind:
		return v == other
	case v.Place == "" || other.Place == "":
		return v.Name == other.Name
	}
	return v.Place == other.Place
}
