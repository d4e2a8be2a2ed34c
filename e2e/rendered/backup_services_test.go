package rendered

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/platform"
)

const (
	databaseCommands = "        backup: {dump: [mariadb-dump, ((random.DB))], load: [mariadb]}\n"

	withServiceBackups = bare + bucket + `folders:
  scans: {host: /srv/scans, backup: {exclude: [/inbox]}}
  music: {nfs: "192.0.2.20:/music", backup: true, node: gate}
  films: {nfs: "192.0.2.20:/films"}
  books: {nfs: "192.0.2.20:/books"}
apps:
  wiki:
    image: registry.test/wiki:1.0.0
    user: "1000:2000"
    volumes:
      pages: {path: /pages}
      scans: {path: /scans, folder: scans}
      films: {path: /films, folder: films}
      clock: {path: /etc/localtime, host: /etc/localtime}
    services:
      db:
        image: docker.io/library/mariadb:11.8.3
        user: 999
        port: 3306
        volumes: {tables: {path: /var/lib/mysql, backup: false}}
` + databaseCommands + `      search:
        image: registry.test/search:1.0.0
        user: 1001
        volumes: {pages: {readOnly: true}, cache: {path: /cache, backup: false}}
  reader:
    image: registry.test/reader:1.0.0
    volumes:
      scans: {path: /scans, folder: scans}
      books: {path: /books, folder: books, readOnly: true}
`
)

func TestAServicesDumpHasItsOwnPodAndName(t *testing.T) {
	c := shared(t, withServiceBackups)
	c.checkSound()
	deployment := c.get("Deployment", "wiki", "wiki-db")
	db := specOf[struct{ Template corev1.PodTemplateSpec }](t, deployment).Template
	equal(t, "its command", db.Annotations["k8up.io/backupcommand"], `sh -c 'exec "$CROFT_DUMP_0" "$CROFT_DUMP_1"'`)
	equal(t, "the app's command", c.pod("wiki").Annotations["k8up.io/backupcommand"], "")
	// This is how K8up names the file, and a restore has to find it.
	name := "/wiki-" + db.Spec.Containers[0].Name + db.Annotations["k8up.io/file-extension"]
	equal(t, "its file", name, "/wiki-wiki-db.dump")
	o := c.get("Schedule", "wiki", "wiki")
	equal(t, "the pods that are dumped", specOf[schedule](t, o).Backup.LabelSelectors[1:],
		[]metav1.LabelSelector{{MatchLabels: db.Labels}})
	equal(t, "the claims that are copied", c.copied(o), []string{"wiki-pages"})

	stopped := edit(t, withServiceBackups, ", backup: false}}\n"+databaseCommands, "}}\n        backup: {stop: true}\n")
	refused(t, stopped, "apps.wiki.services.db.backup.stop", "cannot stop a service")
}

func TestAJobReadsAsRootOnceVolumesHaveSeveralOwners(t *testing.T) {
	user := func(source string) int64 {
		c := shared(t, source)
		c.checkSound()
		o := c.get("Schedule", "wiki", "wiki")
		return *c.jobPod(o, specOf[schedule](t, o).Backup).Spec.SecurityContext.RunAsUser
	}
	equal(t, "with a second user who only reads", user(withServiceBackups), 1000)
	equal(t, "with a second owner", user(edit(t, withServiceBackups, "/cache, backup: false}", "/cache}")), 0)
}

func TestAJobReadsThroughTheGroupThatAVolumeIsHandedTo(t *testing.T) {
	c := shared(t, withServiceBackups)
	o := c.get("Schedule", "wiki", "wiki")
	ids := c.jobPod(o, specOf[schedule](t, o).Backup).Spec.SecurityContext
	handedTo := *c.pod("wiki").Spec.SecurityContext.FSGroup
	equal(t, "it has the volume's group", slices.Contains(ids.SupplementalGroups, handedTo), true)
	equal(t, "its fsGroup, which would change the files", ids.FSGroup, nil)
}

func TestASharedFolderIsBackedUpOnceAndAsNoApps(t *testing.T) {
	c := shared(t, withServiceBackups)
	var places []string
	for _, o := range c.all("Schedule") {
		for _, name := range c.copied(o) {
			claim := c.get("PersistentVolumeClaim", o.Namespace, name)
			volumeName := specOf[corev1.PersistentVolumeClaimSpec](t, claim).VolumeName
			if volumeName == "" {
				continue
			}
			// K8up names a pod's volume after the claim.
			equal(t, "dots in "+name, strings.Count(name, "."), 0)
			job := c.jobPod(o, specOf[schedule](t, o).Backup)
			equal(t, "who reads "+name, *job.Spec.SecurityContext.RunAsUser, 0)
			volume := specOf[corev1.PersistentVolumeSpec](t, c.get("PersistentVolume", "", volumeName))
			// In any other, K8up would ignore the claim's node.
			onlyOnce := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
			equal(t, "the modes of "+name, specOf[corev1.PersistentVolumeClaimSpec](t, claim).AccessModes, onlyOnce)
			equal(t, "the modes of its volume", volume.AccessModes, onlyOnce)
			if volume.NFS != nil {
				places = append(places, o.Namespace+" "+volume.NFS.Path+" "+claim.Annotations["k8up.io/hostname"])
				continue
			}
			places = append(places, o.Namespace+" "+volume.HostPath.Path)
			excludes := strings.Split(c.start(job, job.Spec.Containers[0]).Env["RESTIC_EXCLUDE"], ",")
			includes(t, "the excludes", excludes, "/data/"+name+"/inbox")
		}
	}
	slices.Sort(places)
	equal(t, "what is copied", places, []string{"folder-music /music gate", "folder-scans /srv/scans"})
	refused(t, edit(t, withServiceBackups, "  reader:", "  folder-scans:"), "rename the folder")
}

func TestGapsNameAFolderOnceIfAnAppWritesToIt(t *testing.T) {
	s, err := specFrom(withServiceBackups)
	c, err := planOf(s, err)
	check(t, err)
	const want = "no backup covers the volume cache of wiki, the folder films"
	includes(t, "the gaps", platform.Gaps(s, c.Plan.Graph), want)
}

func TestADatabaseThatIsCopiedLiveIsWarnedOf(t *testing.T) {
	copied := edit(t, withServiceBackups, "/var/lib/mysql, backup: false", "/var/lib/mysql")
	const live = "apps.wiki.services.db.volumes.tables is copied while mariadb writes to it, "
	settings := edit(t, edit(t, copied, databaseCommands, ""), "/var/lib/mysql", "/etc/mysql/conf.d")
	overlapping := edit(t, withServiceBackups, "{path: /pages}", "{path: /pages, host: /srv, backup: true}")
	for source, want := range map[string]string{
		withServiceBackups:                    "",
		settings:                              "",
		copied:                                live + "and a restore starts on that copy",
		edit(t, copied, databaseCommands, ""): live + "so it may come back corrupt",
		overlapping:                           "the volume pages of wiki has files of the folder scans",
	} {
		s, err := specFrom(source)
		check(t, err)
		isOther := func(warning string) bool { return !strings.Contains(warning, "volume") }
		got := strings.Join(slices.DeleteFunc(platform.Warnings(s), isOther), "\n")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("the warnings are %q, want %q", got, want)
		}
	}
}

func TestEditsOfServicesAndFoldersStrandOnlyWhatTheyLeave(t *testing.T) {
	file := func(folders, app string) string {
		return bare + "folders: {" + folders + "}\napps:\n  wiki: {image: registry.test/wiki:1.0.0, " + app + "}\n"
	}
	const (
		scans    = "scans: {host: /srv/scans}"
		export   = `scans: {nfs: "192.0.2.20:/scans"}`
		mounts   = "volumes: {files: {path: /f, folder: scans}}"
		onHost   = "volumes: {files: {path: /f, host: /srv/scans}}"
		own      = "volumes: {files: {path: /f}}"
		services = "services: {db: {image: registry.test/db:1.0.0, " + own + "}}"
	)
	renamed := func(text string) string { return edit(t, text, "scans}}", "papers}}") }
	for name, test := range map[string]struct {
		before, after string
		// stops is the start of the refusal, and ownerless names who has left data once that is accepted.
		stops, ownerless string
	}{
		"a volume goes to a service": {before: file("", own), after: file("", services)},
		"a service is removed": {
			file("", services), file("", ""), "wiki: would run without a volume that it had", "wiki",
		},
		"host becomes folder": {before: file("", onHost), after: file(scans, mounts)},
		"folder becomes host": {before: file(scans, mounts), after: file("", onHost)},
		"host becomes another folder": {
			file("", onHost), file("scans: {host: /srv/other}", mounts), "wiki: would run without a volume", "wiki",
		},
		"host becomes another node's folder": {
			file("", onHost), file(scans, "node: gate, "+mounts), "wiki: would run without a volume", "wiki",
		},
		"a folder is renamed": {
			before: file(scans, mounts), after: file("papers: {host: /srv/scans}", renamed(mounts)),
		},
		"another folder is mounted": {
			before: file(scans, mounts), after: file(scans+", papers: {host: /srv/papers}", renamed(mounts)),
			stops: "wiki: would run without a volume that it had, but its data stays in volume files (the shared",
		},
		"a folder gets another path": {
			file(scans, mounts), file("scans: {host: /srv/other}", mounts),
			"folders.scans: points to another place, but its data stays in folder scans (the node's folder /srv/scans)",
			"folders.scans",
		},
		"a folder becomes an export": {
			file(scans, mounts), file(export, mounts), "folders.scans: points to another place", "folders.scans",
		},
		"a folder moves with its app": {
			before: file(scans, mounts), after: file(scans, "node: gate, "+mounts),
			stops: "folders.scans: moves to node gate",
		},
		"an app with an export moves": {before: file(export, mounts), after: file(export, "node: gate, "+mounts)},
		"an app with a folder is renamed": {
			before: file(scans, mounts), after: edit(t, file(scans, mounts), "  wiki:", "  docs:"),
		},
		"a socket is no longer mounted": {
			before: file("", "volumes: {bus: {path: /run/bus.sock, host: /run/bus.sock}}"), after: file("", ""),
		},
	} {
		t.Run(name, func(t *testing.T) {
			before, err := planOf(specFrom(test.before))
			check(t, err)
			after, err := planOf(specFrom(test.after))
			check(t, err)
			record := holdings.Record{}.Next(before.DataLocations())
			refusals := record.Review(after.DataLocations()).Refusals(nil)
			isRefusedAsWanted := len(refusals) == 1 && strings.HasPrefix(refusals[0], test.stops)
			if test.stops == "" && refusals != nil || test.stops != "" && !isRefusedAsWanted {
				t.Errorf("the refusals are %q, want %q", refusals, test.stops)
			}
			var ownerless []string
			for _, l := range record.Next(after.DataLocations()).Ownerless() {
				ownerless = append(ownerless, l.Component)
			}
			equal(t, "who has left data", strings.Join(ownerless, " "), test.ownerless)
		})
	}
}
