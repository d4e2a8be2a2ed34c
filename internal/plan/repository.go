package plan

import (
	"path"
	"strings"
)

// A BackupRepository is the restic repository that a site's snapshots go to.
type BackupRepository struct {
	// Location is as restic takes it. It may refer to supplied secrets, but not for the name of its backend.
	Location Text
	// Env holds the variables by which restic reaches the storage, such as its credentials and its region.
	Env map[string]Text
}

// SSHKeyVariable is the entry of Env that holds the private key or the password for an sftp: location.
const SSHKeyVariable = "CROFT_SSH_KEY"

// Folder returns the location as a path, or "" if it is of another kind.
func (r BackupRepository) Folder() string {
	if r.Backend() != "local" {
		return ""
	}
	return path.Clean(strings.TrimPrefix(string(r.Location), "local:"))
}

// Backend returns restic's name for the kind of storage, such as "s3". For a path it is "local".
func (r BackupRepository) Backend() string {
	backend, _, found := strings.Cut(string(r.Location), ":")
	if !found || strings.Contains(backend, "/") {
		return "local"
	}
	return backend
}

// Place returns the location in a spelling that the usual ways of writing the same one share.
func (r BackupRepository) Place() string {
	backend := r.Backend()
	address := strings.TrimPrefix(string(r.Location), backend+":")
	for _, scheme := range []string{"https://", "http://", "//"} {
		address = strings.TrimPrefix(address, scheme)
	}
	return backend + ":" + strings.TrimRight(address, "/:")
}
