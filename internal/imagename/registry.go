package imagename

import (
	"slices"
	"strings"
)

// DockerHub is the registry of an image whose name has none.
const DockerHub = "docker.io"

// IsDockerHub reports whether a host is one of Docker Hub's.
func IsDockerHub(host string) bool {
	hosts := []string{DockerHub, "index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"}
	return slices.Contains(hosts, host)
}

// Registry returns the host that a container's runtime asks for the image.
func (n Name) Registry() string {
	first, _, found := strings.Cut(n.Repository, "/")
	if found && (strings.ContainsAny(first, ".:") || first == "localhost") {
		return first
	}
	return DockerHub
}
