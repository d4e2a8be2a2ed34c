package builtin

import (
	"strings"
	"time"
	_ "time/tzdata" // The API server knows every zone, whichever of them this machine has.

	"github.com/robfig/cron/v3"

	"github.com/croft/croft/internal/fluxbuild"
)

func (c *checker) job(o fluxbuild.Value) {
	spec := o.Get("spec")
	c.jobSpec(spec)
	selector := spec.Get("selector")
	c.selector(selector)
	switch manual := spec.Get("manualSelector"); {
	case manual.True():
		c.needFor(selector, "with manualSelector")
		c.selects(selector, spec.Get("template", "metadata", "labels"))
	case !isUnknown(manual):
		c.shortName(o, 63, "because it becomes a label of the pods")
		// The selector that is generated has to match whatever is given, and so nothing of one's own may be.
		for key, label := range selector.Get("matchLabels").Fields() {
			isGenerated := strings.HasSuffix(key, "job-name") || strings.HasSuffix(key, "controller-uid")
			if !isGenerated && fluxbuild.Known(key) {
				c.lacking(label, manual, "Remove the selector.", "cannot be set, since a Job's selector is generated")
				break
			}
		}
	}
}

func (c *checker) jobSpec(spec fluxbuild.Value) {
	template := spec.Get("template")
	if !c.need(template) {
		return
	}
	c.notNegative(spec, "parallelism completions activeDeadlineSeconds backoffLimit ttlSecondsAfterFinished")
	c.choice(spec.Get("completionMode"), "NonIndexed Indexed")
	c.choice(spec.Get("podReplacementPolicy"), "Failed TerminatingOrFailed")
	if spec.Get("completionMode").Text() == "Indexed" && isSet(spec.Get("parallelism")) {
		c.needFor(spec.Get("completions"), "when completionMode is Indexed")
	}
	c.template(template, fluxbuild.Value{})
	switch policy := template.Get("spec", "restartPolicy"); {
	case isEmpty(template.Get("spec", "containers")):
	case policy.Text() == "Always":
		c.wrong(policy, "must be OnFailure or Never in a job")
	case policy.Text() == "OnFailure":
		c.forbid(spec.Get("podFailurePolicy"), "unless the pods' restartPolicy is Never")
	default:
		c.needFor(policy, "in a job, as OnFailure or Never")
	}
}

func (c *checker) cronJob(o fluxbuild.Value) {
	c.shortName(o, 52, "to leave room for the suffix of each Job")
	spec := o.Get("spec")
	if !c.need(spec) {
		return
	}
	c.schedule(spec.Get("schedule"))
	c.text(spec.Get("timeZone"), form{isTimeZone, "a time zone such as Europe/Paris or Etc/UTC"})
	c.notBlank(spec.Get("timeZone"))
	c.notNegative(spec, "startingDeadlineSeconds successfulJobsHistoryLimit failedJobsHistoryLimit")
	job := spec.Get("jobTemplate", "spec")
	c.jobSpec(job)
	c.forbid(job.Get("selector"), "in a CronJob, which generates it")
}

func (c *checker) schedule(v fluxbuild.Value) {
	switch text := textOf(v); {
	case !c.need(v) || text == "":
	case strings.Contains(text, "TZ"):
		// This also keeps from the parser what makes it panic.
		c.refuse(v, "Move the zone to spec.timeZone.", "cannot name a time zone")
	default:
		_, err := cron.ParseStandard(text)
		if err == nil {
			return
		}
		// Other crons take 7 for Sunday too.
		if strings.Contains(err.Error(), "(7) above maximum (6)") {
			c.refuse(v, "Write Sunday as 0 or SUN, and a range that ends on it as in 5-6,0.",
				"is not a schedule: weekdays go from 0, which is Sunday, to 6")
			return
		}
		c.refuse(v, `Write the minute, the hour, the day, the month and the weekday, as in "30 3 * * *".`,
			"is not a schedule: %v", err)
	}
}

func isTimeZone(name string) bool {
	_, err := time.LoadLocation(name)
	return err == nil && !strings.EqualFold(name, "Local")
}
