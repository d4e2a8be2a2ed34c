package platform

import (
	"path"
	"regexp"

	"github.com/croft/croft/internal/spec"
)

// sftpUser fits a location that names its user, or in which a secret may.
var sftpUser = regexp.MustCompile(`^sftp:(//)?([^/:]+@|\(\()`)

// checkBackupOnServer refuses a location that depends on who runs croft, or where. A server's nightly job has neither.
func checkBackupOnServer(s *spec.Spec, report func(spec.Path, string)) {
	if s.Backup == nil {
		return
	}
	at, repository := spec.Path{"backup", "repository"}, s.Backup.ResticRepository()
	switch repository.Backend() {
	case "local":
		if !path.IsAbs(repository.Folder()) {
			report(at, "a server runs without this folder; give the whole path, such as /mnt/usb/backups")
		}
		if repository.Location.References() != nil {
			report(at, "a folder's path cannot be a secret, since the server's unit file names it; write it out")
		}
	case "sftp":
		if !sftpUser.MatchString(string(repository.Location)) {
			report(at, "a server reads no SSH configuration; name the user, as in sftp:user@host:/folder")
		}
		if s.Backup.Key == "" {
			report(at, `a server has no SSH key of its own; add "key: ((secret.NAME))" to backup, `+
				"and set that secret to a private key or a password")
		}
	}
}
