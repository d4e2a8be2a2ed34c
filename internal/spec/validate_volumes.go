package spec

import (
	"cmp"
	"path"
	"reflect"
	"slices"
)

const defaultVolumeSize = "1Gi"

// sourceKeys say what a volume is. Its other keys say how one container mounts it.
var sourceKeys = []string{"size", "remote", "host", "type", "folder", "scratch", "backup"}

// volumes checks the volumes of all an app's containers, and gives each mount of a volume the volume's source.
func (v *validator) volumes(appPath Path, app App) {
	sources, declaredAt := map[string]Volume{}, map[string]Path{}
	for member := range app.Members() {
		for name, volume := range member.Volumes {
			at := appPath.with(member.At...).with("volumes", name)
			if !slices.ContainsFunc(sourceKeys, func(key string) bool { return v.given(at.with(key)) }) {
				continue
			}
			source := v.volumeSource(at, volume)
			switch first, declared := sources[name]; {
			case !declared:
				sources[name], declaredAt[name] = source, at
			case !reflect.DeepEqual(first, source) && !v.doubtful(at) && !v.doubtful(declaredAt[name]):
				v.fail(at, "%s says what this volume is; to share it, give only path and readOnly here, "+
					"and for a volume of its own, use another name", declaredAt[name])
			}
		}
	}
	scratchUsers := firstUse{}
	for member := range app.Members() {
		memberPath, paths := appPath.with(member.At...), firstUse{}
		hasImage := v.written(memberPath.with("image")) || member.Job != nil && v.written(appPath.with("image"))
		for _, name := range v.namesIn(memberPath.with("volumes")...) {
			at, mount := memberPath.with("volumes", name), member.Volumes[name]
			volume, declared := sources[name]
			if !declared {
				volume.Size = defaultVolumeSize
			}
			volume.Path, volume.ReadOnly = cmp.Or(mount.Path, app.Volumes[name].Path), mount.ReadOnly
			if volume.Path == "" && hasImage {
				v.fail(at.with("path"), "is missing; say where the container sees this volume")
			}
			if other, taken := paths.claim(volume.Path, name); taken {
				v.fail(at.with("path"), "the volume %s has the same path", other)
			}
			if other, taken := scratchUsers.claim(name, at.String()); taken && volume.Scratch {
				v.fail(at, "%s is scratch, which only one container can mount; "+
					`to share it, write "backup: false" instead, or else use another name`, other)
			}
			member.Volumes[name] = volume
		}
	}
}

// volumeSource checks what a volume is, and returns that with its defaults.
func (v *validator) volumeSource(at Path, volume Volume) Volume {
	volume.Path, volume.ReadOnly = "", false
	kinds := []string{"size", "remote", "host", "folder"}
	if volume.Scratch {
		kinds = append(kinds, "scratch")
	}
	if !v.atMostOne(at, kinds...) {
		volume.Size = defaultVolumeSize
	}
	v.exists(at.with("remote"), "remote", volume.Remote)
	v.exists(at.with("folder"), "folder", volume.Folder)
	if volume.Type != "" && !v.given(at.with("host")) {
		v.fail(at.with("type"), "is only for a host volume")
	}
	asksForBackup := v.written(at.with("backup")) && !volume.Backup.Off
	if volume.Host != "" && volume.Type == "" && !asksForBackup {
		volume.Type = hostType(volume.Host)
	}
	switch {
	case volume.Folder != "" && v.written(at.with("backup")):
		v.fail(at.with("backup"), "a folder is backed up once for all apps; set folders.%s.backup", volume.Folder)
	case !asksForBackup:
	case volume.Scratch || volume.Remote != "":
		v.fail(at.with("backup"), "has no effect, since remote and scratch volumes are never backed up")
	case volume.Type == "file" || volume.Type == "socket":
		v.fail(at.with("backup"), "backups cover only folders; mount the folder that holds this %s", volume.Type)
	}
	// A folder of the node may be huge, or not the app's alone.
	volume.Backup.Off = volume.Backup.Off || volume.Host != "" && !v.given(at.with("backup"))
	return volume
}

// hostType returns what a path of the node plainly is, or "". A target has to be told, since a container's runtime
// makes an empty folder of whatever is missing and has no type.
func hostType(name string) string {
	wellKnown := []string{"/etc/localtime", "/etc/timezone", "/etc/machine-id", "/etc/hostname", "/etc/os-release"}
	endings := []string{".conf", ".cfg", ".ini", ".json", ".toml", ".xml", ".yaml", ".yml", ".crt", ".key", ".pem"}
	switch ending := path.Ext(name); {
	case ending == ".sock" || ending == ".socket" || path.Base(name) == "system_bus_socket":
		return "socket"
	case slices.Contains(wellKnown, name) || slices.Contains(endings, ending) && ending != path.Base(name):
		return "file"
	}
	return ""
}

// folders checks the shared folders, and finds each one's node. The apps must have been checked.
func (v *validator) folders() {
	places := firstUse{}
	for _, name := range v.namesIn("folders") {
		at, folder := Path{"folders", name}, v.spec.Folders[name]
		if !v.atMostOne(at, "host", "nfs") {
			v.fail(at.with("host"), "is missing; a folder needs host or nfs")
		}
		v.exists(at.with("node"), "node", folder.Node)
		folder.Backup.Off = folder.Backup.Off || !v.given(at.with("backup"))
		for _, appName := range v.namesIn("apps") {
			v.folderMounts(name, &folder, Path{"apps", appName})
		}
		folder.Node = cmp.Or(folder.Node, v.spec.Server())
		place := cmp.Or(folder.NFS, folder.Node+" "+folder.Host)
		if other, taken := places.claim(place, name); taken && !v.doubtful(at) {
			v.fail(at, "the folder %s is the same one; mount that", other)
		}
		v.spec.Folders[name] = folder
	}
}

// folderMounts gives a folder with no node that of an app that mounts it, and refuses a host folder on another node.
func (v *validator) folderMounts(name string, folder *SharedFolder, appPath Path) {
	app := v.spec.Apps[appPath[1]]
	for member := range app.Members() {
		for volumeName, volume := range member.Volumes {
			if volume.Folder != name || v.doubtful(appPath.with("node")) {
				continue
			}
			folder.Node = cmp.Or(folder.Node, app.Node)
			if folder.Host != "" && app.Node != folder.Node && !v.doubtful(Path{"folders", name}) {
				v.fail(appPath.with(member.At...).with("volumes", volumeName, "folder"),
					"the folder %s is on the node %s, and this app on %s; move the app, or share the folder by NFS",
					name, folder.Node, app.Node)
			}
		}
	}
}
