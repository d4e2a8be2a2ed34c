package local

import (
	"fmt"
	"syscall"

	"github.com/croft/croft/internal/health"
)

// leastRoom is two of PostgreSQL's log segments. With less, it stops at the next that it needs.
const leastRoom = 32 << 20

// Status describes a running platform.
type Status struct {
	// PID is the daemon's.
	PID int `json:"pid,omitempty"`
	// Problems lists what is wrong beyond any one component.
	Problems   []string          `json:"problems,omitempty"`
	Components health.Components `json:"components"`
	Jobs       health.Jobs       `json:"jobs,omitempty"`
	// Alerts lists those that are firing, and Warnings what does not hold. Neither counts as unhealthy.
	Alerts   []health.Alert `json:"alerts,omitempty"`
	Warnings []string       `json:"warnings,omitempty"`
	// StartFailure says why a service that is running has not started its server.
	StartFailure string `json:"startFailure,omitempty"`
	// DroppedLines counts the log lines that could not be kept.
	DroppedLines uint64 `json:"droppedLogLines"`
}

// Healthy reports whether nothing is wrong.
func (s Status) Healthy() bool { return len(s.Problems) == 0 && s.Components.Healthy() }

// problems finds what no probe does: the programs go on answering, and the next up or write fails.
func (s State) problems() (problems []string) {
	_, secretsErr := s.Secrets().Load()
	for _, err := range []error{s.checkRoom(), s.checkRecord(), secretsErr} {
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	return problems
}

func (s State) checkRoom() error {
	// Some file systems do not tell.
	var disk syscall.Statfs_t
	known := syscall.Statfs(s.Dir, &disk) == nil && disk.Blocks > 0
	if free := disk.Bavail * uint64(disk.Bsize); known && free < leastRoom {
		return fmt.Errorf("the disk that holds %s is full, with %d MiB left; free some space", s.Dir, free>>20)
	}
	return nil
}
