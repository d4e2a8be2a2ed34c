package podman

import "slices"

// machineWide lists the capabilities that the kernel honours only outside every user namespace.
var machineWide = []string{
	"AUDIT_CONTROL", "AUDIT_READ", "BLOCK_SUSPEND", "BPF", "IPC_LOCK", "LEASE", "LINUX_IMMUTABLE", "MAC_ADMIN",
	"MAC_OVERRIDE", "MKNOD", "PERFMON", "SYS_BOOT", "SYS_MODULE", "SYS_NICE", "SYS_PACCT", "SYS_RAWIO", "SYS_RESOURCE",
	"SYS_TIME", "SYS_TTY_CONFIG", "SYSLOG", "WAKE_ALARM",
}

// Powerless returns those of the capabilities that allow a container nothing. It is given them all the same, because
// the kernel refuses to start a program whose file asks for one that it lacks.
func Powerless(capabilities []string) []string {
	return slices.DeleteFunc(slices.Clone(capabilities), func(name string) bool {
		return !slices.Contains(machineWide, name)
	})
}
