package spec

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a small machine may have no zones of its own

	"github.com/robfig/cron/v3"
)

func normalizeTimezone(name string) (string, error) {
	if _, err := time.LoadLocation(name); err != nil || name == "" || name == "Local" {
		return "", errMisfit
	}
	return name, nil
}

// normalizeSchedule reads a schedule with the library that Kubernetes reads it with.
func normalizeSchedule(text string) (string, error) {
	text = strings.Join(strings.Fields(text), " ")
	switch {
	case strings.Contains(text, "TZ="):
		return "", errors.New(`takes no time zone; set "timezone" at the top of the file`)
	case strings.HasPrefix(text, "@every"):
		return "", errors.New(`takes no interval; write every five minutes as "*/5 * * * *"`)
	}
	schedule, err := cron.ParseStandard(text)
	if err != nil {
		return "", fmt.Errorf(`expected a minute, an hour, a day, a month and a weekday from 0 to 6, `+
			`as in "30 3 * * *": %w`, err)
	}
	if schedule.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return "", errors.New("names a day that never comes")
	}
	return text, nil
}
