package plan

import "slices"

// BackupPassword encrypts the snapshots.
var BackupPassword = Secret{Name: "backup/password", Recipe: Token, Fixed: "every snapshot is encrypted with it"}

// BackedUpVolumes lists the volumes of c that backups cover.
func (c *Component) BackedUpVolumes() []Volume {
	return slices.DeleteFunc(slices.Clone(c.Volumes), func(v Volume) bool { return !v.Backup })
}

// Consistency says how a backup gets a consistent copy of data that one workload changes all the time.
type Consistency struct {
	// Workload is empty for the main one.
	Workload string
	// Dump prints the data, and Load reads it back. Both run as the workload does, and hold no references.
	Dump, Load []string
	// Beside names the component's other workloads that run while Load does.
	Beside []string
	// Stop has the workload stopped while the component's volumes are read. The main one takes every other with it,
	// but for those that have to run for a dump.
	Stop bool
}

// Dumpers lists the consistency of each workload that has a dump command. The main one comes last, since its commands
// may need the others' data.
func (c *Component) Dumpers() (dumpers []Consistency) {
	for _, own := range c.Consistency {
		if len(own.Dump) > 0 && own.Workload != "" {
			dumpers = append(dumpers, own)
		}
	}
	if main, dumps := c.Dumper(""); dumps {
		dumpers = append(dumpers, main)
	}
	return dumpers
}

// Dumps reports whether any of c's workloads has a dump command.
func (c *Component) Dumps() bool { return c.Dumpers() != nil }

// Dumper returns the consistency of a workload, and whether it has a dump command.
func (c *Component) Dumper(workload string) (Consistency, bool) {
	own := c.consistencyOf(workload)
	return own, len(own.Dump) > 0
}

func (c *Component) consistencyOf(workload string) Consistency {
	if i := slices.IndexFunc(c.Consistency, func(own Consistency) bool { return own.Workload == workload }); i >= 0 {
		return c.Consistency[i]
	}
	return Consistency{Workload: workload}
}

// DumperOf returns the workload whose dump may stand in for what it writes to a volume.
func (c *Component) DumperOf(volume Volume) (workload string, found bool) {
	for _, dumper := range c.Dumpers() {
		if slices.Contains(volume.Writers, dumper.Workload) {
			return dumper.Workload, true
		}
	}
	return "", false
}

// CopiedLive reports whether backups have only what they read of one of c's volumes while it is written to.
func (c *Component) CopiedLive(volume Volume) bool {
	if _, isDumped := c.DumperOf(volume); isDumped || !volume.Backup || c.consistencyOf("").Stop {
		return false
	}
	keepsRunning := func(workload string) bool { return !c.consistencyOf(workload).Stop }
	return len(volume.Writers) == 0 || slices.ContainsFunc(volume.Writers, keepsRunning)
}

// A Hold stops all of a component's workloads, or some.
type Hold struct {
	Component *Component
	// At most one of these is set. Only names the workloads that stop, and Except those that do not.
	Only, Except []string
}

// BackupHold returns what has to stop while c's volumes are read, if anything has.
func (c *Component) BackupHold() (hold Hold, stops bool) {
	hold.Component = c
	if c.consistencyOf("").Stop {
		for _, dumper := range c.Dumpers() {
			hold.Except = append(hold.Except, dumper.Workload)
		}
		return hold, true
	}
	for _, own := range c.Consistency {
		if own.Stop {
			hold.Only = append(hold.Only, own.Workload)
		}
	}
	return hold, hold.Only != nil
}

// LoadHold returns what has to stop while one of c's workloads loads its dump.
func (c *Component) LoadHold(workload string) Hold {
	return Hold{Component: c, Except: append([]string{workload}, c.consistencyOf(workload).Beside...)}
}
