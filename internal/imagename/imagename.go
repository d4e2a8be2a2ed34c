// Package imagename takes the name of a container image apart, exactly as it is written.
//
// Unlike go-containerregistry's parser, it adds no default registry or tag and refuses nothing. The names that croft
// reads may hold a variable, as in registry.${DOMAIN}/app:${VERSION}, and what it derives from them is stored.
package imagename

import (
	"regexp"
	"strings"
)

// A Name is an image's name in its parts: REPOSITORY[:TAG][@DIGEST]. A part that is not written is empty.
type Name struct {
	Repository string // with the registry, if one is written: ghcr.io/miniflux/miniflux
	Tag        string // 2.2.0
	Digest     string // with the algorithm: sha256:4f53...
}

// Split takes an image's name apart. A colon before the last slash belongs to the registry's port.
func Split(image string) Name {
	var name Name
	image, name.Digest, _ = strings.Cut(image, "@")
	lastSegment := strings.LastIndex(image, "/") + 1
	base, tag, _ := strings.Cut(image[lastSegment:], ":")
	name.Repository, name.Tag = image[:lastSegment]+base, tag
	return name
}

// String puts the parts together again.
func (n Name) String() string {
	image := n.Repository
	if n.Tag != "" {
		image += ":" + n.Tag
	}
	if n.Digest != "" {
		image += "@" + n.Digest
	}
	return image
}

// Path returns the repository without its registry, which is a first segment that has a dot or a port.
func (n Name) Path() string {
	first, rest, found := strings.Cut(n.Repository, "/")
	if found && strings.ContainsAny(first, ".:") {
		return rest
	}
	return n.Repository
}

// Base returns the last segment of the repository, which usually names the program.
func (n Name) Base() string {
	return n.Repository[strings.LastIndex(n.Repository, "/")+1:]
}

// versionInTag matches a release in a tag: a year, a commit, or a number that does not end a word as in alpine3.22.
var versionInTag = regexp.MustCompile(`(?i)(^|[-_])[vr]?[0-9]|[0-9]{4}|[0-9a-f]{7}`)

// HasVersion reports whether the tag names a release or a series of them, unlike stable or alpine.
func (n Name) HasVersion() bool { return versionInTag.MatchString(n.Tag) }

// databaseImage matches the last segment of the images of servers whose files agree only at one moment. Redis and
// Valkey are not among them, since they replace their file whole.
var databaseImage = regexp.MustCompile(`^(mariadb|mysql(-server)?|percona(-server(-mongodb)?)?|` +
	`postgres(ql)?|postgis|pgvector|pgvecto-rs|pgautoupgrade|timescaledb(-ha)?|` +
	`mongo(db)?(-community-server)?|influxdb|clickhouse(-server)?|cassandra|neo4j|elasticsearch|opensearch)$`)

// IsDatabase reports whether the image is that of a well-known database server which changes its files in place.
func (n Name) IsDatabase() bool { return databaseImage.MatchString(n.Base()) }
