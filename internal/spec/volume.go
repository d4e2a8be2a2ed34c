package spec

// Volume is something that a container mounts. Only Path and ReadOnly differ between the containers of one app.
type Volume struct {
	Path     string       `yaml:"path" form:"absolute" doc:"Where it is mounted. An image needs this. In a service or a job, unset, where the app mounts it."`
	ReadOnly bool         `yaml:"readOnly" doc:"true lets this container only read it."`
	Size     Quantity     `yaml:"size" form:"bytes" doc:"The size of a volume on the app's node. With none of size, remote, host, folder and scratch, 1Gi."`
	Remote   string       `yaml:"remote" form:"label" doc:"The remote that holds it."`
	Host     string       `yaml:"host" form:"absolute" doc:"An existing folder, file or socket on the app's node."`
	Type     string       `yaml:"type" choices:"folder file socket" doc:"What is at host. Unset, a folder, unless its name is plainly a file's or a socket's."`
	Folder   string       `yaml:"folder" form:"label" doc:"The entry of folders that it is."`
	Scratch  bool         `yaml:"scratch" doc:"true makes it temporary."`
	Backup   VolumeBackup `yaml:"backup" doc:"Whether backups cover it. Unset, they cover a volume with a size, and not a host folder. They never cover a remote or scratch volume."`
}

// BackedUp reports whether backups cover the volume.
func (v Volume) BackedUp() bool {
	return !v.Backup.Off && !v.Scratch && v.Remote == "" && v.Folder == ""
}

// VolumeBackup says what of a volume is left out of backups.
type VolumeBackup struct {
	Off     bool     `yaml:"-"`
	Exclude []string `yaml:"exclude" form:"pattern" doc:"What backups leave out, as restic's patterns. One that starts with / counts from the top of the volume."`
}

// SharedFolder is a folder outside the platform that several apps may mount.
type SharedFolder struct {
	Host   string       `yaml:"host" form:"absolute" doc:"An existing folder on a node."`
	NFS    string       `yaml:"nfs" form:"nfs" doc:"An NFS export."`
	Node   string       `yaml:"node" form:"label" doc:"The node that has the host folder, or that backs up the export. Unset, that of the apps that mount it."`
	Backup VolumeBackup `yaml:"backup" doc:"Whether backups cover it, once for all apps. Unset, they do not."`
}

// AllVolumes returns every volume that one of the app's containers mounts, as the first of those has it.
func (a App) AllVolumes() map[string]Volume {
	all := map[string]Volume{}
	for member := range a.Members() {
		for name, volume := range member.Volumes {
			if _, seen := all[name]; !seen {
				all[name] = volume
			}
		}
	}
	return all
}
