package spec

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/suggest"
)

func normalizePortName(name string) (string, error) {
	if len(name) > 15 {
		return "", errMisfit
	}
	return name, nil
}

// capabilities lists those of Linux, in the kernel's order.
var capabilities = strings.Fields(`CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP
	LINUX_IMMUTABLE NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT
	SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE
	AUDIT_CONTROL SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF
	CHECKPOINT_RESTORE`)

func normalizeCapability(text string) (string, error) {
	name := strings.TrimPrefix(text, "CAP_")
	switch {
	case strings.EqualFold(name, "ALL"):
		return "", errors.New("would grant every capability; name those that it needs")
	case !slices.Contains(capabilities, name):
		return "", errMisfit
	}
	return name, nil
}

func repairCapability(text string) string {
	meant, _ := suggest.Closest(strings.TrimPrefix(strings.ToUpper(text), "CAP_"), capabilities)
	return meant
}

// Device is a path in a node's /dev, which a colon and the container's path for it may follow.
type Device string

// Paths returns the device's path on the node, and in the container.
func (d Device) Paths() (host, inside string) {
	// The names in /dev/serial/by-path hold colons of their own.
	host, inside, renamed := strings.Cut(string(d), ":/")
	if !renamed {
		return host, host
	}
	return host, "/" + inside
}

var devicePermissions = regexp.MustCompile(`:[rwm]{1,3}$`)

func normalizeDevice(text string) (string, error) {
	if devicePermissions.MatchString(text) {
		return "", errors.New(`takes no permissions such as ":rwm"; the container may read and write the device`)
	}
	host, inside := Device(text).Paths()
	host, inside = path.Clean(host), path.Clean(inside)
	switch {
	case !strings.HasPrefix(host, "/dev/") || !strings.HasPrefix(inside, "/dev/"):
		return "", errMisfit
	case host == inside:
		return host, nil
	}
	return host + ":" + inside, nil
}
