package rendered

import (
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const withJobs = bare + bucket + `timezone: Europe/Paris
apps:
  cloud:
    image: registry.test/cloud:1.0.0
    node: core
    user: 1000
    port: 8080
    database: true
    env: {PASSWORD: ((database.password))}
    volumes: {html: {path: /html}}
    services:
      cache: {image: registry.test/cache:1.0.0, port: 6379, user: 999}
    jobs:
      cron: {schedule: "*/5 * * * *", command: [sh, -c, 'echo "${HOME}" $(date)'], timeout: 10m}
      ca: {schedule: "@weekly", command: [renew], user: 33}
  tidy:
    node: core
    jobs:
      nightly: {schedule: "0 3 * * *", image: registry.test/tidy:1.0.0, volumes: {archive: {path: /archive}}}
`

func TestAJobIsACronJobWithItsAppsPod(t *testing.T) {
	c := shared(t, withJobs)
	c.checkSound()
	spec := as[batchv1.CronJob](t, c.get("CronJob", "cloud", "cloud-cron")).Spec
	equal(t, "its times", []string{spec.Schedule, *spec.TimeZone}, []string{"*/5 * * * *", "Europe/Paris"})
	equal(t, "its attempts after the first", spec.JobTemplate.Spec.BackoffLimit, new(int32(0)))
	equal(t, "its timeout", c.pod("cloud-cron").Spec.ActiveDeadlineSeconds, new(int64(600)))
	equal(t, "it keeps running too", c.find("Deployment", "cloud", "cloud-cron") != nil, false)

	job := c.run("cloud-cron")
	equal(t, "its command", job.Command, []string{"sh", "-c", `echo "${HOME}" $(date)`})
	equal(t, "its variables", job.Env, c.run("cloud").Env)
	equal(t, "its zone", job.Env["TZ"], "Europe/Paris")

	inUTC := deploy(t, edit(t, withJobs, "timezone: Europe/Paris\n", "")).get("CronJob", "tidy", "tidy-nightly")
	equal(t, "the zone if none is set", as[batchv1.CronJob](t, inUTC).Spec.TimeZone, new("UTC"))
}

func TestAJobsPodKeepsOutOnlyAnotherRunOfThatJob(t *testing.T) {
	c := shared(t, withJobs)
	spec := as[batchv1.CronJob](t, c.get("CronJob", "cloud", "cloud-cron")).Spec
	equal(t, "its policy", spec.ConcurrencyPolicy, batchv1.ForbidConcurrent)
	term := c.pod("cloud-cron").Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0]
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	check(t, err)
	var keptOut []string
	for _, p := range c.pods() {
		if selector.Matches(labels.Set(p.Labels)) {
			keptOut = append(keptOut, p.owner.Name)
		}
	}
	equal(t, "what it keeps off its node", keptOut, []string{"cloud-cron"})
}

func TestAJobWaitsUntilItIsAdmittedToWhatItCalls(t *testing.T) {
	c := shared(t, withJobs)
	p := c.pod("cloud-cron")
	wait := c.start(p, p.Spec.InitContainers[0])
	equal(t, "what it waits for", strings.Join(wait.Args, " "), "cache.cloud.svc.cluster.local 6379 "+
		"cloud.cloud.svc.cluster.local 8080 postgres-rw.postgres.svc.cluster.local 5432")
	equal(t, "the secrets that it is given for that", wait.Env, nil)
	equal(t, "its image", p.Spec.InitContainers[0].Image, c.pod("node-exporter").Spec.Containers[0].Image)
	equal(t, "its script is whole", strings.Contains(wait.Command[2], `$(($(date +%s) + 30))`), true)
	equal(t, "the waits of a job that calls nothing", c.pod("tidy-nightly").Spec.InitContainers, nil)
}

func TestAClaimThatOnlyAJobMountsIsMadeAtOnceAndHoldsNothingUp(t *testing.T) {
	c := shared(t, withJobs)
	const selectedNode = "volume.kubernetes.io/selected-node"
	for _, claim := range c.all("PersistentVolumeClaim") {
		if claim.Namespace != "tidy" {
			equal(t, claim.String()+"'s node", claim.Annotations[selectedNode], "")
		}
	}
	claim := c.get("PersistentVolumeClaim", "tidy", "tidy-archive")
	equal(t, "its node", claim.Annotations[selectedNode], "core")
	isReady := c.healthOf(claim)
	for phase, want := range map[string]bool{"Pending": true, "Bound": true, "Lost": false} {
		equal(t, phase+" is ready", isReady(status{"phase": phase}), want)
	}
}

func TestBackupsGoByTheTimeZoneAtHoursThatItNeverSkips(t *testing.T) {
	c := shared(t, withJobs)
	type values struct{ K8up struct{ Timezone string } }
	release := specOf[struct{ Values values }](t, c.get("HelmRelease", "k8up", "k8up"))
	equal(t, "the operator's zone", release.Values.K8up.Timezone, "Europe/Paris")
	for name, want := range map[string][]string{"postgres": {"4", "7"}, "tidy": {"5", "7"}} {
		o := c.get("Schedule", name, name)
		s := specOf[schedule](t, o)
		hours := []string{strings.Fields(s.Backup.Schedule)[1], strings.Fields(s.Prune.Schedule)[1]}
		equal(t, name+"'s hours", hours, want)
		p := c.jobPod(o, s.Backup)
		restic := corev1.Container{Env: p.Spec.Containers[0].Env}
		equal(t, "restic's zone in "+name, c.start(p, restic).Env["TZ"], "Europe/Paris")
	}
}
