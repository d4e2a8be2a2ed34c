package local

import (
	"syscall"
	"time"

	"github.com/croft/croft/internal/local/supervisor"
)

// DutyOwner stands where an app's name would, in the name of a duty's job.
const DutyOwner = "croft"

// A Duty is a job of a server's own. The daemon runs it as croft [DutyCommand] NAME STATE, under its own user, so it is
// scheduled, logged and reported as an app's job is, and leaves nothing in the daemon's memory.
type Duty struct {
	Name string
	// Schedule is a line of cron in the site's time zone.
	Schedule string
	Timeout  time.Duration
	// AfterStart has a run wait while any component is starting, as all are when a missed run is made up.
	AfterStart bool
	// Retries holds the pause before each further attempt at a run that was interrupted or has failed. An attempt also
	// waits until the backups' repository has no problem.
	Retries []time.Duration
}

func (m *machine) addDuties(desired *desiredState) {
	for _, duty := range m.platform.Duties {
		name := DutyOwner + "." + duty.Name
		j := job{
			Name: name, Schedule: duty.Schedule, Zone: m.wanted.Site.Timezone, Timeout: duty.Timeout,
			Retries: duty.Retries,
		}
		if duty.AfterStart {
			for _, unit := range m.wanted.Units {
				j.After = append(j.After, unit.Name)
			}
		}
		desired.Jobs = append(desired.Jobs, j)
		desired.Processes = append(desired.Processes, supervisor.Process{
			Name: name,
			// It is the daemon's own executable, even after an upgrade has replaced that on the disk.
			Command:      []string{"/proc/self/exe", DutyCommand, duty.Name, m.state.Dir},
			AsSupervisor: true,
			Env:          []string{"CROFT_CACHE=" + m.cache, "HOME=" + m.state.path(runDir)},
			Path:         searchPath(""),
			Dir:          "/",
			Folder:       m.state.path(configDir, name),
			Stop:         syscall.SIGTERM, Abort: syscall.SIGKILL,
		})
	}
}
