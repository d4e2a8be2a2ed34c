package compose

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/spec"
)

var (
	// oneLineCrontab matches a script that only installs one line of cron, and runs the daemon.
	oneLineCrontab = regexp.MustCompile(`^echo +(?:'([^'%\n]+)'|"([^"%$\\\n` + "`" + `]+)") *` +
		`(?:\| *crontab +-|>>? */(?:etc|var/spool/cron)/crontabs/root)\s*(?:&&|;|\n)\s*` +
		`(?:exec +)?(?:busybox +)?(?:/usr/sbin/)?crond?(?: +[\w/-]+)*$`)
	cronLine = regexp.MustCompile(`^(@\w+|\S+(?: +\S+){4}) +(.+)$`)
	// sleepingLoop matches a script that only repeats one command.
	sleepingLoop = regexp.MustCompile(`^while +(?:true|:)\s*[;\n]\s*do\s+([^;\n]+?)\s*[;\n]\s*` +
		`sleep +([0-9]{1,5})([smhd]?)\s*[;\n]\s*done;?$`)
)

// makeJobs turns a service into a job if all that it does is to run one command on a schedule.
func (im *importer) makeJobs() {
	for _, c := range im.others(im.web) {
		words := slices.Concat(c.command, c.args)
		isScript := len(words) == 3 && hasWord("sh bash ash", path.Base(words[0])) && words[1] == "-c"
		if !isScript || c.port != 0 || len(c.ports) > 0 || c.init != nil {
			continue
		}
		schedule, command := scheduleIn(strings.TrimSpace(words[2]))
		if _, err := spec.Normalize("schedule", schedule); err != nil {
			continue
		}
		c.schedule = schedule
		// The image's entrypoint stays in front, if it was.
		if words[2] = command; c.command == nil {
			c.args = words
		} else {
			c.command, c.args = words, nil
		}
		im.inform(c.at, "the service %s is now a job, with the schedule %s", shortened(c.name), schedule)
	}
}

func scheduleIn(script string) (schedule, command string) {
	if match := oneLineCrontab.FindStringSubmatch(script); match != nil {
		if line := cronLine.FindStringSubmatch(strings.TrimSpace(match[1] + match[2])); line != nil {
			return strings.Join(strings.Fields(line[1]), " "), line[2]
		}
	}
	match := sleepingLoop.FindStringSubmatch(script)
	if match == nil {
		return "", ""
	}
	seconds, _ := strconv.Atoi(match[2])
	seconds *= map[string]int{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}[match[3]]
	switch minutes, hours := seconds/60, seconds/3600; {
	case seconds == 0 || seconds%60 != 0:
	case minutes == 1:
		schedule = "* * * * *"
	case minutes < 60 && 60%minutes == 0:
		schedule = fmt.Sprintf("*/%d * * * *", minutes)
	case minutes == 60:
		schedule = "@hourly"
	case minutes == 24*60:
		schedule = "@daily"
	case minutes%60 == 0 && 24%hours == 0:
		schedule = fmt.Sprintf("0 */%d * * *", hours)
	}
	return schedule, match[1]
}
