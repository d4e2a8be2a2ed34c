package rendered

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/tree/checkout"
)

const (
	theFolders = `folders:
  media: {nfs: "nas.example.com:/volume1/media $x"}
  scans: {host: /srv/scans}
`
	withFolders = bare + theFolders + `apps:
  films:
    image: registry.test/films:1.0.0
    user: "1000:100"
    volumes:
      media: {path: /media, folder: media, readOnly: true}
      scans: {path: /scans, folder: scans, readOnly: true}
  series:
    image: registry.test/series:1.0.0
    user: 2000
    volumes:
      media: {path: /data, folder: media}
      scans: {path: /scans, folder: scans}
  agent:
    image: registry.test/agent:1.0.0
    volumes:
      zone: {path: /etc/localtime, host: /etc/localtime, readOnly: true}
      bus: {path: /run/bus, host: /run/agent.sock}
      logs: {path: /logs, host: /var/log, readOnly: true}
`
)

// mountAt returns what a workload mounts at a path, and how.
func (c *cluster) mountAt(name, path string) (corev1.Volume, corev1.VolumeMount) {
	c.t.Helper()
	spec := c.pod(name).Spec
	for _, mount := range spec.Containers[0].VolumeMounts {
		if mount.MountPath == path {
			i := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
			return spec.Volumes[i], mount
		}
	}
	c.t.Fatalf("%s mounts nothing at %s", name, path)
	return corev1.Volume{}, corev1.VolumeMount{}
}

// folderAt follows an app's mount through its claim, and fails unless Kubernetes would bind that to one volume.
func (c *cluster) folderAt(app, path string) corev1.PersistentVolume {
	c.t.Helper()
	volume, _ := c.mountAt(app, path)
	claim := as[corev1.PersistentVolumeClaim](c.t,
		c.get("PersistentVolumeClaim", app, volume.PersistentVolumeClaim.ClaimName))
	bound := as[corev1.PersistentVolume](c.t, c.get("PersistentVolume", "", claim.Spec.VolumeName))
	equal(c.t, "whom the volume is for", bound.Spec.ClaimRef, &corev1.ObjectReference{Namespace: app, Name: claim.Name})
	equal(c.t, "the claim's class", claim.Spec.StorageClassName, &bound.Spec.StorageClassName)
	equal(c.t, "the claim's modes", claim.Spec.AccessModes, bound.Spec.AccessModes)
	return bound
}

func (c *cluster) levelOf(namespace string) string {
	return c.get("Namespace", "", namespace).Labels["pod-security.kubernetes.io/enforce"]
}

func TestTwoAppsShareAFolderThatOneCannotWrite(t *testing.T) {
	c := shared(t, withFolders)
	c.checkSound()
	c.files.checkHidden(t, "example.com")
	export := &corev1.NFSVolumeSource{Server: "nas.example.com", Path: "/volume1/media $x"}
	// Of a node's folders, the kubelet would apply fsGroup to a local volume, and never to a hostPath.
	folder := &corev1.HostPathVolumeSource{Path: "/srv/scans", Type: new(corev1.HostPathDirectory)}
	for app, media := range map[string]string{"films": "/media", "series": "/data"} {
		equal(t, app+"'s export", c.folderAt(app, media).Spec.NFS, export)
		equal(t, app+"'s folder", c.folderAt(app, "/scans").Spec.HostPath, folder)
		equal(t, app+"'s level", c.levelOf(app), "restricted")
		for _, path := range []string{media, "/scans"} {
			_, mount := c.mountAt(app, path)
			equal(t, app+" only reads "+path, mount.ReadOnly, app == "films")
		}
	}
	_, mount := c.mountAt("films", "/scans")
	equal(t, "what is mounted below", mount.RecursiveReadOnly, new(corev1.RecursiveReadOnlyIfPossible))
}

func TestAHostVolumeSaysWhatItIs(t *testing.T) {
	c := shared(t, withFolders)
	for path, want := range map[string]corev1.HostPathType{
		"/etc/localtime": corev1.HostPathFile, "/run/bus": corev1.HostPathSocket, "/logs": corev1.HostPathDirectory,
	} {
		volume, mount := c.mountAt("agent", path)
		equal(t, "the type of "+path, *volume.HostPath.Type, want)
		equal(t, path+" is read-only", mount.ReadOnly, path != "/run/bus")
	}
	equal(t, "the level", c.levelOf("agent"), "privileged")
}

// Neither a volume's source nor a claim's volume can be changed, so Flux could not apply an edit to one.
func TestAnotherExportGetsOtherObjects(t *testing.T) {
	before := shared(t, withFolders)
	moved := edit(t, edit(t, withFolders, "nas.example.com:", "[fd00::20]:"), "/srv/scans", "/mnt/scans")
	after := reconcile(t, render(t, moved, nil), sharedKey, "films", "series")
	equal(t, "the server", after.folderAt("films", "/media").Spec.NFS.Server, "fd00::20")
	for _, o := range after.all("PersistentVolume", "PersistentVolumeClaim") {
		if before.byID[o.String()] != nil {
			t.Errorf("%s would be changed in place", o)
		}
	}
	for _, o := range before.all("PersistentVolume") {
		policy := as[corev1.PersistentVolume](t, o).Spec.PersistentVolumeReclaimPolicy
		equal(t, "what becomes of the files of "+o.Name, policy, corev1.PersistentVolumeReclaimRetain)
	}
}

func TestAChartOrManifestsAreRefusedAFolder(t *testing.T) {
	const chart = "chart: {repository: 'https://charts.test', name: films, version: 1.0.0}"
	for _, source := range []string{chart, "manifests: manifests"} {
		_, err := planned(bare + theFolders + "apps:\n  films: {" + source + ", volumes: {tv: {folder: media}}}\n")
		if !mentions(err, "apps.films.volumes.tv.folder", "cannot mount a folder") {
			t.Errorf("with %s, got %v", source, err)
		}
	}
}

// hostFiles returns the committed part of hosts/.
func hostFiles(t tester, source string) []checkout.File {
	t.Helper()
	described, err := planned(source)
	check(t, err)
	files, err := described.HostFiles(fixedVault{Store: sharedStore})
	check(t, err)
	return files
}

func TestOnlyANodeThatMountsAnExportInstallsNFS(t *testing.T) {
	const app = "apps:\n  films: {image: 'registry.test/films:1.0.0', volumes: {tv: {path: /tv, folder: media}}}\n"
	folder := func(keys string) string { return fmt.Sprintf("folders:\n  media: {%s}\n", keys) }
	for source, want := range map[string][]string{
		folder("host: /srv/media") + app:                            nil,
		folder("nfs: 'nas:/media'"):                                 nil,
		folder("nfs: 'nas:/media'") + app:                           {"core"},
		folder("nfs: 'nas:/media', node: gate, backup: true") + app: {"core", "gate"},
		folder("nfs: 'nas:/media', node: gate, backup: true"):       {"gate"},
	} {
		var nodes []string
		for _, file := range hostFiles(t, bare+bucket+source) {
			if strings.Contains(string(file.Content), "\nNFS='true'\n") {
				nodes = append(nodes, strings.Split(file.Path, "/")[1])
			}
		}
		equal(t, "the nodes for\n"+source, nodes, want)
	}
}

// The script's own functions run here, with package managers that have nothing installed and only print.
func TestTheScriptInstallsEachDistributionsNFSClient(t *testing.T) {
	const managers = `dpkg-query() { false; }; rpm() { false; }; selinuxenabled() { false; }
apt-get() { echo "$@"; }; dnf() { echo "$@"; }
`
	for family, client := range map[string]string{"debian": "nfs-common", "fedora": "nfs-utils"} {
		scripts := map[string]string{}
		for _, file := range hostFiles(t, withFolders) {
			scripts[file.Path] = string(file.Content)
		}
		for node, want := range map[string]bool{"core": true, "gate": false} {
			function := family + "_packages"
			_, body, _ := strings.Cut(scripts["hosts/"+node+"/install.sh"], function+"() {\n")
			body, _, _ = strings.Cut(body, "\n}\n")
			settings := scripts["hosts/"+node+"/node.conf"]
			script := fmt.Sprintf("%s%s\n%s() {\n%s\n}\n%[3]s", managers, settings, function, body)
			out, err := exec.CommandContext(t.Context(), "bash", "-euc", script).CombinedOutput()
			check(t, wrap(string(out), err))
			equal(t, node+" installs "+client, slices.Contains(strings.Fields(string(out)), client), want)
		}
	}
}
