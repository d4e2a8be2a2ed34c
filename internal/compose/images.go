package compose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/spec"
)

// standInRegistry is in the name of an image that the user has yet to build or name.
const standInRegistry = "registry.example.com/"

var (
	validRepository = regexp.MustCompile(
		`^(?:[A-Za-z0-9.-]+(?::[0-9]+)?/)?[a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*$`)
	validTag    = regexp.MustCompile(`^(\w[\w.-]{0,127})?$`)
	validDigest = regexp.MustCompile(`^(sha256:[0-9a-f]{64})?$`)
)

// fullName spells out Docker Hub.
func fullName(image string) imagename.Name {
	name := imagename.Split(image)
	if path := name.Path(); imagename.IsDockerHub(name.Registry()) && !strings.HasPrefix(path, "localhost/") {
		if !strings.Contains(path, "/") {
			path = "library/" + path
		}
		name.Repository = imagename.DockerHub + "/" + path
	}
	return name
}

func unchosen(repository string) string { return repository + ":" + spec.UnchosenTag }

// settleImages gives each container an image that croft.yaml takes, or one with the tag that the user has to choose.
func (im *importer) settleImages() {
	var images []string
	var waiting []*container
	for _, c := range im.containers {
		name, at := fullName(c.image), c.placeOf("image")
		switch {
		case c.image == "":
			c.image = unchosen(standInRegistry + c.newName)
		case !validRepository.MatchString(name.Repository):
			c.flag(at, "%s is no image's name; write that of %s", im.quoted(c.image), c.newName)
			c.image = unchosen(standInRegistry + c.newName)
		case !validTag.MatchString(name.Tag) || !validDigest.MatchString(name.Digest):
			im.warn(at, "%s names no version; write one in place of %s", im.quoted(c.image), spec.UnchosenTag)
			c.image, c.formerImage = unchosen(name.Repository), im.quoted(c.image)
		default:
			c.image = name.String()
			waiting = append(waiting, c)
			if !slices.Contains(images, c.image) {
				images = append(images, c.image)
			}
		}
	}
	if im.Resolve == nil {
		return
	}
	resolutions := im.Resolve(images)
	for _, c := range waiting {
		resolution, former := resolutions[slices.Index(images, c.image)], imagename.Split(c.image)
		if resolution.Image == c.image {
			continue
		}
		c.formerImage = former.Base() + ":" + cmp.Or(former.Tag, "latest")
		if resolution.Err != nil {
			im.warn(c.placeOf("image"), "%s is no exact version, and %v; write one in place of %s",
				c.formerImage, resolution.Err, spec.UnchosenTag)
			resolution.Image = unchosen(former.Repository)
		}
		c.image = resolution.Image
	}
}
