package backuplayout

import "strings"

// The tags that only a server's snapshots have.
const (
	// InstallationTag is followed by the id of the installation that made a snapshot.
	InstallationTag = "installation:"
	// StoredWithTag is followed by the name of the set with which a configuration was stored.
	StoredWithTag = "with:"
	// TakeoverTag marks the configuration with which a server took the repository over. It never expires.
	TakeoverTag = "takeover"
)

// A server keeps its configuration in the repository, as a snapshot of one archive.
const (
	// ConfigurationHost has a dot, so it is no namespace's name, and a cluster's jobs leave those snapshots alone.
	ConfigurationHost = "croft.configuration"
	ConfigurationPath = "/configuration.zip"
)

// RecoveryPath is the one file in a recovery repository: the backups' password, encrypted for the operators.
const RecoveryPath = "/password.age"

// RecoveryLocation returns where the recovery repository of a restic location is. That is a folder inside it, at which
// restic does not look, and which a copy of the repository takes along.
func RecoveryLocation(location string) string {
	const name = "croft-recovery"
	switch {
	case restDepth(location) >= 2:
		// restic's rest-server has no repositories deeper than that.
		return strings.TrimRight(location, "/") + "-" + name
	case strings.HasSuffix(location, "/"), strings.HasSuffix(location, ":"):
		return location + name
	case strings.HasPrefix(location, "b2:") && strings.Count(location, ":") == 1:
		return location + ":" + name
	}
	return location + "/" + name
}

// restDepth counts the folders in a REST server's URL. It is 0 for any other location.
func restDepth(location string) int {
	if !strings.HasPrefix(location, "rest:") {
		return 0
	}
	_, address, _ := strings.Cut(location, "://")
	separator := "/"
	if strings.HasPrefix(location, "rest:http+unix:") {
		separator = ":"
	}
	_, folders, _ := strings.Cut(address, separator)
	return len(strings.FieldsFunc(folders, func(r rune) bool { return r == '/' }))
}
