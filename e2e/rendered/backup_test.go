package rendered

import (
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/platform"
)

const (
	bucket = `backup:
  endpoint: https://s3.test/
  bucket: home
  keyID: ((secret.S3_KEY_ID))
  key: ((secret.S3_KEY))
  keep: {daily: 7, monthly: 0}
`
	withBackups = bare + bucket + `apps:
  album:
    image: registry.test/album:1.0.0
    node: core
    user: 1000
    volumes:
      library: {path: /library, backup: {exclude: [thumbs, /tmp/*.part, "$(HOME)", "${HOME}"]}}
      settings: {path: /settings}
      models: {path: /models, backup: false}
      work: {path: /work, scratch: true}
  forge:
    image: registry.test/forge:1.0.0
    node: core
    volumes: {data: {path: /data}}
  cache:
    image: registry.test/cache:1.0.0
    node: core
    database: true
    volumes: {data: {path: /data, backup: false}}
`
)

type scheduledJob struct {
	Schedule       string
	PodConfigRef   corev1.LocalObjectReference
	LabelSelectors []metav1.LabelSelector
	Retention      retention
	Resources      corev1.ResourceRequirements
}

type retention struct{ KeepLast, KeepDaily, KeepWeekly, KeepMonthly int }

type schedule struct{ Backup, Prune, Check *scheduledJob }

func (c *cluster) jobPod(schedule *object, job *scheduledJob) pod {
	o := c.need(schedule.stage, "PodConfig", schedule.Namespace, job.PodConfigRef.Name)
	return pod{o, specOf[struct{ Template corev1.PodTemplateSpec }](c.t, o).Template}
}

// copied lists the claims in a Schedule's namespace that K8up would mount.
func (c *cluster) copied(o *object) (names []string) {
	selectors := specOf[schedule](c.t, o).Backup.LabelSelectors
	for _, claim := range c.all("PersistentVolumeClaim") {
		selected := selectors == nil || slices.ContainsFunc(selectors, func(s metav1.LabelSelector) bool {
			selector, err := metav1.LabelSelectorAsSelector(&s)
			check(c.t, err)
			return selector.Matches(labels.Set(claim.Labels))
		})
		if claim.Namespace == o.Namespace && selected {
			names = append(names, claim.Name)
		}
	}
	return slices.Sorted(slices.Values(names))
}

func TestOnlyWhatIsToBeKeptHasASchedule(t *testing.T) {
	const onRemote = "      uploads: {path: /uploads, remote: box}\n      work:"
	for source, want := range map[string]map[string][]string{
		bare: nil,
		withBackups: {
			"postgres":  nil,
			"album":     {"album-library", "album-settings"},
			"forge":     {"forge-data"},
			"copyparty": {"copyparty-files"},
		},
		edit(t, withBackups, "      work:", onRemote) + twoRemotes: {
			"postgres": nil,
			"album":    {"album-library", "album-settings"},
			"forge":    {"forge-data"},
		},
	} {
		c, got := shared(t, source), map[string][]string{}
		c.checkSound()
		for _, o := range c.all("Schedule") {
			got[o.Namespace] = c.copied(o)
		}
		equal(t, "the claims that are copied", got, want)
		equal(t, "K8up is installed", c.find("HelmRelease", "k8up", "k8up") != nil, want != nil)
	}
}

func TestEachScheduleBacksUpAndPrunesEveryNight(t *testing.T) {
	c := shared(t, withBackups)
	var checkers []string
	for _, o := range c.all("Schedule") {
		s := specOf[schedule](t, o)
		equal(t, o.String()+" keeps", s.Prune.Retention, retention{KeepLast: 3, KeepDaily: 7, KeepWeekly: 8})
		hour := "2"
		if o.Namespace == "postgres" {
			hour = "1"
		}
		equal(t, o.String()+" backs up at", strings.Fields(s.Backup.Schedule)[1:], []string{hour, "*", "*", "*"})
		equal(t, o.String()+" prunes at", strings.Fields(s.Prune.Schedule)[1:], []string{"4", "*", "*", "*"})
		c.jobPod(o, s.Prune)
		if s.Check != nil {
			checkers = append(checkers, c.jobPod(o, s.Check).owner.Namespace)
		}
	}
	equal(t, "who checks the repository", checkers, []string{"postgres"})
}

func TestPostgresIsDumpedAndItsFolderIsNotCopied(t *testing.T) {
	c := shared(t, withBackups)
	server := specOf[struct{ InheritedMetadata metav1.ObjectMeta }](t, c.get("Cluster", "postgres", "postgres"))
	// K8up ends a quoted word at the next quote of its kind.
	script := backuplayout.DumpCommand()[2]
	equal(t, "single quotes in the script", strings.Count(script, "'"), 0)
	equal(t, "the annotations of its pod and its claim", server.InheritedMetadata.Annotations, map[string]string{
		"k8up.io/backup":         "false",
		"k8up.io/backupcommand":  "sh -c '" + script + "' dump",
		"k8up.io/file-extension": ".sql",
	})
	// They would choose among pods too.
	equal(t, "selectors", specOf[schedule](t, c.get("Schedule", "postgres", "postgres")).Backup.LabelSelectors, nil)
}

func TestAJobCanReadEveryFileAndLeavesOutWhatItIsTold(t *testing.T) {
	c := shared(t, withBackups)
	for name, want := range map[string]struct {
		user     int64
		added    []corev1.Capability
		excluded string
	}{
		"album": {1000, nil, "/data/album-library/**/thumbs,/data/album-library/tmp/*.part," +
			"/data/album-library/**/$(HOME),/data/album-library/**/${HOME}"},
		"forge":     {0, []corev1.Capability{"DAC_OVERRIDE"}, ""},
		"copyparty": {*c.pod("copyparty").Spec.SecurityContext.RunAsUser, nil, ""},
	} {
		o := c.get("Schedule", name, name)
		p := c.jobPod(o, specOf[schedule](t, o).Backup)
		for _, job := range []*scheduledJob{specOf[schedule](t, o).Backup, specOf[schedule](t, o).Prune} {
			sized := !job.Resources.Requests.Memory().IsZero() && !job.Resources.Limits.Memory().IsZero()
			equal(t, name+"'s job is sized", sized, true)
		}
		equal(t, name+"'s user", *p.Spec.SecurityContext.RunAsUser, want.user)
		equal(t, name+"'s capabilities", p.Spec.Containers[0].SecurityContext.Capabilities.Add, want.added)
		excludes := strings.Split(c.start(p, p.Spec.Containers[0]).Env["RESTIC_EXCLUDE"], ",")
		excludes = slices.DeleteFunc(excludes, func(pattern string) bool {
			return strings.HasSuffix(pattern, "/.croft-???-*") || strings.HasSuffix(pattern, "/lost+found")
		})
		equal(t, name+"'s excludes", strings.Join(excludes, ","), want.excluded)
	}
}

func TestTheOperatorIsGivenTheRepository(t *testing.T) {
	c := shared(t, withBackups)
	type values struct {
		K8up struct{ EnvVars []corev1.EnvVar }
	}
	release := c.get("HelmRelease", "k8up", "k8up")
	variables := specOf[struct{ Values values }](t, release).Values.K8up.EnvVars
	env := c.start(pod{owner: release}, corev1.Container{Env: variables}).Env
	maps.DeleteFunc(env, func(name, _ string) bool { return name == "BACKUP_COMMAND_RESTIC" })
	equal(t, "its variables", env, map[string]string{
		"BACKUP_GLOBALS3ENDPOINT":      "https://s3.test",
		"BACKUP_GLOBALS3BUCKET":        "home",
		"BACKUP_GLOBALREPOPASSWORD":    madeUp("backup/password"),
		"BACKUP_GLOBALACCESSKEYID":     madeUp("S3_KEY_ID"),
		"BACKUP_GLOBALSECRETACCESSKEY": madeUp("S3_KEY"),
	})
	equal(t, "restic's repository", c.get("Secret", "k8up", "restic").data(t)["RESTIC_REPOSITORY"],
		"s3:https://s3.test/home")
}

func TestAVolumeWhoseClaimNoJobCouldMountIsRefused(t *testing.T) {
	named := func(length int) string { return edit(t, withBackups, "settings:", strings.Repeat("x", length)+":") }
	refused(t, named(58), "shorten it to 57 characters")
	c := deploy(t, named(57))
	claims := c.copied(c.get("Schedule", "album", "album"))
	includes(t, "the claims that are copied", claims, "album-"+strings.Repeat("x", 57))
}

func TestAHostFolderHasAClaimOnlyIfItIsToBeBackedUp(t *testing.T) {
	withFolder := func(path, backup string) string {
		folder := "volumes: {data: {path: /data}, photos: {path: /photos, host: " + path + backup + "}}\n  cache:"
		return edit(t, withBackups, "volumes: {data: {path: /data}}\n  cache:", folder)
	}
	copied := func(source string) (*cluster, []string) {
		c := deploy(t, source)
		c.checkSound()
		return c, c.copied(c.get("Schedule", "forge", "forge"))
	}
	_, claims := copied(withFolder("/srv/photos", ""))
	equal(t, "the claims that are copied unasked", claims, []string{"forge-data"})

	c, claims := copied(withFolder("/srv/photos", ", backup: true"))
	volume := specOf[corev1.PersistentVolumeSpec](t, c.get("PersistentVolume", "", claims[1]))
	equal(t, "its folder", volume.HostPath.Path, "/srv/photos")
	equal(t, "what becomes of that", volume.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
	equal(t, "its node", volume.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values, []string{"core"})

	// Kubernetes would refuse a change to the path.
	_, moved := copied(withFolder("/srv/pictures", ", backup: {exclude: [thumbs]}"))
	equal(t, "another folder has the same claim", moved[1] == claims[1], false)
}

func TestAnAppsDumpCommandIsOneThatK8upCanRun(t *testing.T) {
	for command, want := range map[string]string{
		`[/app, dump, "", 'a "$B"', "it's"]`: `/app dump '' 'a "$B"' "it's"`,
		`[cat, ((volumes.data))/file]`:       `sh -c 'exec "$CROFT_DUMP_0" "$CROFT_DUMP_1"'`,
		`["both ' and \""]`:                  `sh -c 'exec "$CROFT_DUMP_0"'`,
	} {
		c := deploy(t, withBackups+"    backup: {load: [cat], dump: "+command+"}\n")
		c.checkSound()
		equal(t, command, c.pod("cache").Annotations["k8up.io/backupcommand"], want)
		selectors := specOf[schedule](t, c.get("Schedule", "cache", "cache")).Backup.LabelSelectors
		equal(t, "the selectors", selectors, []metav1.LabelSelector{{MatchLabels: c.pod("cache").Labels}})
	}
	for key, want := range map[string]string{
		"{dump: [a]}":                        "backup.load: is missing",
		"{load: [a]}":                        "backup.dump: is missing",
		"{dump: [a], load: [a], stop: true}": "cannot be combined with dump",
		"{stop: true}":                       "backups cover none of its volumes",
	} {
		refused(t, withBackups+"    backup: "+key+"\n", want)
	}
	refused(t, edit(t, withBackups, "  forge:\n", "  forge:\n    backup: {stop: true}\n"), "cannot stop an app")
}

func TestWhatNoBackupCoversAndAlertsThatReachNobodyAreNamed(t *testing.T) {
	const slack = "monitoring: {alerts: {slack: ((secret.SLACK))}}\n"
	for source, want := range map[string][]string{
		bare + bucket + slack: nil,
		bare + slack:          {"no backup covers any database or volume; see backup in croft.yaml"},
		bare + bucket:         {"no alert has a receiver; see monitoring.alerts in croft.yaml"},
		bare + bucket + "components: {grafana: {enabled: false}}\n": {
			"there are no alerts while grafana is turned off",
		},
		withBackups + slack: {"no backup covers the volume models of album, the volume data of cache"},
		withRemotes + bucket + slack: {
			"no backup covers the remote box, the remote drive, the volume uploads of album, " +
				"the volume books of shelf, any claim that shelf makes itself",
		},
		edit(t, oneNode(t), "monitoring:\n", "monitoring:\n  alerts: {slack: ((secret.SLACK))}\n"): {
			"no backup covers any claim that board makes itself, the volume archive of git-forge, " +
				"any claim that wiki makes itself",
		},
	} {
		s, err := specFrom(source)
		c, err := planOf(s, err)
		check(t, err)
		equal(t, "the gaps", platform.Gaps(s, c.Plan.Graph), want)
	}
}
