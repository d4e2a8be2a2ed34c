package rendered

import (
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/tree/checkout"
)

const (
	remoteDriver = "csi-driver-rclone"
	twoRemotes   = `remotes:
  box:
    type: sftp
    options: {host: box.example.com, user: home, key_pem: ((secret.BOX_KEY))}
  drive:
    type: drive
    files: read-only
    options: {token: ((secret.DRIVE_TOKEN))}
`
	withRemotes = bare + twoRemotes + `apps:
  album:
    image: registry.test/album:1.0.0
    node: core
    user: 1000
    volumes:
      uploads: {path: /uploads, remote: box}
  shelf:
    chart: {repository: "https://charts.test", name: shelf, version: 1.0.0}
    volumes:
      books: {remote: drive}
`
)

func TestWithNoRemoteThereIsNoDriver(t *testing.T) {
	equal(t, "it has a namespace", starter(t).find("Namespace", "", remoteDriver) != nil, false)
}

func TestAVolumeOnARemoteIsAClaimOnItsClass(t *testing.T) {
	c := shared(t, withRemotes)
	c.checkSound()
	c.files.checkHidden(t, hush, "example.com")
	namespace := c.get("Namespace", "", remoteDriver)
	equal(t, "the driver's level", namespace.Labels["pod-security.kubernetes.io/enforce"], "privileged")
	equal(t, "mounts", c.pod("album").claims(), map[string]string{"/uploads": "uploads.box"})

	for _, want := range []struct{ app, claim, remote string }{
		{"album", "uploads.box", "box"},
		{"shelf", "books.drive", "drive"},
	} {
		o := c.get("PersistentVolumeClaim", want.app, want.claim)
		equal(t, o.String()+" is pruned", o.Annotations["kustomize.toolkit.fluxcd.io/prune"], "disabled")
		className := *as[corev1.PersistentVolumeClaim](t, o).Spec.StorageClassName
		class := as[storagev1.StorageClass](t, c.need(o.stage, "StorageClass", "", className))
		equal(t, "on delete", *class.ReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
		equal(t, "folder", class.Parameters["remotePath"], "${pvc.metadata.namespace}/${pvc.metadata.name}")
		equal(t, "remote", class.Parameters["remote"], want.remote)
		c.need(o.stage, "HelmRelease", remoteDriver, remoteDriver)
		const key = "csi.storage.k8s.io/node-publish-secret-"
		secret := c.need(o.stage, "Secret", class.Parameters[key+"namespace"], class.Parameters[key+"name"]).data(t)
		includes(t, "its configuration", strings.Split(secret["configData"], "\n"), "["+want.remote+"]")
		equal(t, "users other than root get in", secret["allow-other"], "true")

		type cache struct{ Cache struct{ MountPath string } }
		release := c.get("HelmRelease", remoteDriver, remoteDriver)
		values := specOf[struct{ Values struct{ Node cache } }](t, release).Values
		equal(t, "the cache's folder", secret["cache-dir"], values.Node.Cache.MountPath)
	}
}

func TestCopypartyMountsEachRemoteAtItsRoot(t *testing.T) {
	c := shared(t, withRemotes)
	p := c.pod("copyparty")
	equal(t, "claims", p.claims(), map[string]string{
		"/index": "copyparty-index", "/files/box": "copyparty-remote-box", "/files/drive": "copyparty-remote-drive",
	})
	includes(t, "copyparty.conf", c.copypartyLines(), "[/box]", "/files/box", "[/drive]", "r: @administrators")
	for _, volume := range p.Spec.Volumes {
		remote, isRemote := strings.CutPrefix(volume.Name, "remote-")
		if !isRemote {
			continue
		}
		equal(t, remote+" is read-only", volume.PersistentVolumeClaim.ReadOnly, remote == "drive")
		claimName := volume.PersistentVolumeClaim.ClaimName
		claim := as[corev1.PersistentVolumeClaim](t, c.get("PersistentVolumeClaim", "copyparty", claimName))
		equal(t, "the claim's class", claim.Spec.StorageClassName, new(""))
		o := c.need(p.owner.stage, "PersistentVolume", "", claim.Spec.VolumeName)
		equal(t, "the volume's class", specOf[struct{ StorageClassName *string }](t, o).StorageClassName, new(""))
		root := as[corev1.PersistentVolume](t, o).Spec
		equal(t, "reserved for", *root.ClaimRef, corev1.ObjectReference{Namespace: "copyparty", Name: claim.Name})
		equal(t, "on delete", root.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
		// Under the name that apps use, it would share their cache.
		equal(t, "attributes", root.CSI.VolumeAttributes,
			map[string]string{"remote": remote + "_root", "remotePath": ""})
		c.need(o.stage, "Secret", root.CSI.NodePublishSecretRef.Namespace, root.CSI.NodePublishSecretRef.Name)
	}

	hidden := deploy(t, edit(t, withRemotes, "read-only", "hidden"))
	equal(t, "with one hidden", slices.Sorted(maps.Keys(hidden.pod("copyparty").claims())),
		[]string{"/files/box", "/index"})
	equal(t, "volumes", len(hidden.all("PersistentVolume")), 1)
}

func TestAChangeToARemoteRestartsWhatMountsItAndAltersNoVolume(t *testing.T) {
	source, chosen := withRemotes, secrets.Values{}
	before := shared(t, source)
	for _, change := range []struct {
		old, replacement, secret string
		restarted                []string
	}{
		{secret: "BOX_KEY", restarted: []string{"album", "copyparty"}},
		{secret: "DRIVE_TOKEN", restarted: []string{"copyparty", "shelf"}},
		{
			old: "type: sftp", replacement: "type: sftp\n    path: other\n    password: ((secret.OLD))",
			restarted: []string{"album", "copyparty"},
		},
		{old: "read-only", replacement: "read-write", restarted: []string{"copyparty"}},
		{
			old: "apps:", replacement: "versions: {csi-driver-rclone: 0.4.12}\napps:",
			restarted: []string{"album", "copyparty", remoteDriver, "shelf"},
		},
	} {
		if change.secret != "" {
			chosen[change.secret] = "another"
		} else {
			source = edit(t, source, change.old, change.replacement)
		}
		after := reconcile(t, render(t, source, chosen), sharedKey)
		equal(t, change.secret+change.replacement+" restarts", restarted(before, after), change.restarted)
		for _, o := range before.all("StorageClass", "PersistentVolume", "PersistentVolumeClaim") {
			equal(t, o.String(), string(after.get(o.Kind, o.Namespace, o.Name).json), string(o.json))
		}
		before = after
	}
}

func TestARenderThatWouldCutOffARemotesFilesStops(t *testing.T) {
	f := newFolder(t, withRemotes)
	f.set(secrets.Values{"OTHER": "other"})
	f.render(withRemotes)
	equal(t, "a second render changes", len(f.render(withRemotes)), 0)
	for _, change := range []struct {
		old, replacement string
		stranded         []string
	}{
		{"remote: box", "size: 1Gi", []string{"album"}},
		{"remote: box", "remote: drive", []string{"album"}},
		{"path: /uploads, remote: box", "path: /elsewhere, remote: drive", []string{"album"}},
		{"uploads: {", "files: {", []string{"album"}},
		{"node: core", "node: gate", []string{"album"}},
		{"box.example.com", "other.example.com", []string{"remotes.box"}},
		{"type: sftp", "type: ftp", []string{"remotes.box"}},
		{"type: sftp", "type: sftp\n    path: other", []string{"remotes.box"}},
		{"type: sftp", "type: sftp\n    password: ((secret.OTHER))", []string{"remotes.box"}},
		{" drive:\n", " disk:\n    type: drive\n  drive:\n", nil},
		{"user: home", "user: home, concurrency: 8", nil},
		{"BOX_KEY", "OTHER", nil},
		{"read-only", "hidden", nil},
	} {
		changed := edit(t, withRemotes, change.old, change.replacement)
		equal(t, change.replacement+" strands", f.stranded(changed), change.stranded)
	}
	c, err := planned(edit(t, withRemotes, "user: home", "user: away"))
	check(t, err)
	_, err = repo.Repository{Cluster: c, Dir: f.dir}.Render(checkout.Options{})
	if err == nil || !strings.Contains(err.Error(), "remotes.box: points to another place") {
		t.Errorf("with another user: %v", err)
	}
	renamed := edit(t, edit(t, withRemotes, " box:", " crate:"), "remote: box", "remote: crate")
	equal(t, "a new name strands", f.stranded(renamed), []string{"album", "remotes.box"})

	// Its keys outlive a remote.
	keys := f.set(nil)
	c, err = planned(bare)
	check(t, err)
	_, err = repo.Repository{Cluster: c, Dir: f.dir}.Render(checkout.Options{LeaveData: []string{"copyparty"}})
	check(t, err)
	equal(t, "secrets", f.set(nil), keys)
	equal(t, "a first remote, which takes the place of the file manager's volume, strands", f.stranded(withRemotes),
		[]string{"copyparty"})
}

func (f folder) stranded(source string) (names []string) {
	c, err := planned(source)
	check(f.t, err)
	comparison, err := repo.Repository{Cluster: c, Dir: f.dir}.Compare()
	check(f.t, err)
	for _, s := range comparison.Stranded() {
		names = append(names, s.Component)
	}
	return names
}
